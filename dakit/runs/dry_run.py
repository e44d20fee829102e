"""Takes a recipe through its stages on synthetic data, to see where its gradients go."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from torch import nn

from dakit.data.synthetic import synthetic_domain
from dakit.interfaces.stages import State
from dakit.recipe.schema import Data, Descent, Recipe
from dakit.recipe.specs import checking
from dakit.runs.fitting import Prepared, prepare
from dakit.runs.job import Job
from dakit.training.descent import DescentRun
from dakit.training.isolation import isolated

_ROWS = 24


@dataclass
class DryRun:
    """Each stage of gradient descent takes one step, and each other stage runs in full."""

    recipe: Recipe
    moved: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each update, the parts that got a gradient, and their numbers of parameters."""
    fitted: list[str] = field(default_factory=list)
    """The stages that are not gradient descent."""
    skipped: list[str] = field(default_factory=list)
    """The models and files that stand-ins replaced."""
    _trainable: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    _reached: set[str] = field(default_factory=set)
    _active: set[str] = field(default_factory=set)
    _last: DescentRun | None = None

    @property
    def idle(self) -> list[str]:
        """The trainable parts and parameters that no update reached."""
        missed = (n for part in self._active for n in self._trainable[part] - self._reached)
        return [part for part in self._trainable if part not in self._active] + sorted(missed)

    def descend(self, stage: Descent, state: State) -> State:
        index = self._last.index + 1 if self._last else 0
        continued = self._last and self._last.groups[0].network is state.networks[0]
        run = DescentRun(self.recipe, stage, index, state, self._last if continued else None)
        self._last = run
        prefix = f"stage {stage.name or index + 1}, " * (len(self.recipe.stages) > 1)
        for part, name, _ in _parameters(run):
            self._trainable[part].add(name)
        # As in the last epoch, so that weights have ramped up and terms have a state.
        run.epoch = run.train.epochs
        run.finish_epoch()
        record = run.record(run.epoch * run.steps_per_epoch)
        record.after_update = lambda update: self._note(prefix + update, run)
        run.updater.take_step(record)
        return state.with_networks(state.networks)

    def _note(self, update: str, run: DescentRun) -> None:
        sizes = self.moved[update] = defaultdict(int)
        for part, name, parameter in _parameters(run):
            if parameter.grad is not None:
                self._reached.add(name)
                if parameter.grad.any():
                    self._active.add(part)
                    sizes[part] += parameter.numel()


def prepare_synthetic(recipe: Recipe) -> Prepared:
    """The recipe's own label maps, corpus and column roles are for real data, and are left out."""
    kind, labels = recipe.modality.entry.name, recipe.task.entry.load().sample_labels
    source, target = (synthetic_domain(role, kind, _ROWS, labels) for role in ("source", "target"))
    return prepare(Job(recipe.model_copy(update={"data": Data()}), [source], target))


def dry_run(recipe: Recipe) -> DryRun:
    with isolated(recipe.device), checking() as skipped:
        found = DryRun(recipe)
        state = replace(prepare_synthetic(recipe).trainer().start, descend=found.descend)
        for stage in recipe.stages:
            state = stage.build().run(state)
            if not isinstance(stage, Descent):
                found.fitted.append(stage.dump()["type"])
    found.skipped = list(dict.fromkeys(skipped))
    return found


def _parameters(run: DescentRun) -> list[tuple[str, str, nn.Parameter]]:
    """Each trainable parameter of each group, with its part and its full name."""
    return [
        (part, f"{part}.{name}", parameter)
        for group in run.groups
        for part, module in group.parts.items()
        for name, parameter in module.named_parameters()
        if parameter.requires_grad
    ]
