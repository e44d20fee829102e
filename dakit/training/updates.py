"""The updates that make up one training step."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count
from typing import Any, Literal

import torch
from torch import Tensor, nn

from dakit.interfaces.batch import Batch
from dakit.interfaces.step import Progress, Step
from dakit.recipe.schema import NETWORK_PARTS, NORMS, Descent, Phase
from dakit.training import distributed
from dakit.training.group import Group
from dakit.utils.errors import UserError


@dataclass
class Record:
    """A step's inputs, and the values that it gave: one for each time a term was computed."""

    batch: Batch
    labels: Tensor
    progress: Progress
    weights: Mapping[str, float]
    lr_scale: float
    values: dict[str, list[Tensor]] = field(default_factory=lambda: defaultdict(list))
    passes: Iterator[int] = field(default_factory=count)
    after_update: Callable[[str], object] | None = None
    """Is told each update's name while its gradients are still in place."""


class Updater:
    """Holds a stage's optimisers: one for the phases, and one for each adversary."""

    def __init__(self, stage: Descent, groups: Sequence[Group]) -> None:
        self.stage, self.groups = stage, groups
        # Found once: walking the modules at each step would cost more than a small model's update.
        self._moved = [
            [group.trainable(phase.update) for group in groups] for phase in stage.phases
        ]
        for number, (parameters, *_) in enumerate(self._moved, 1):
            if not parameters:
                named = " or ".join(stage.phases[number - 1].update or ["any part"])
                raise UserError(f"Phase {number} updates nothing that has parameters in {named}.")
        self._resting = [group.batch_norms(()) for group in groups]
        self._held = [
            [group.batch_norms(phase.update or NETWORK_PARTS) for group in groups]
            for phase in stage.phases
        ]
        factory = stage.train.optimizer.build()
        self.optimizers: dict[str, torch.optim.Optimizer] = {
            "": factory.create([p for group in groups for p in group.trainable()])
        }
        self._opposed = {}
        for name, adversary in groups[0].adversaries.items():
            self._opposed[name] = [list(group.adversaries[name].parameters()) for group in groups]
            self.optimizers[name] = factory.create(list(chain(*self._opposed[name])))
            for settings in self.optimizers[name].param_groups:
                settings["lr"] = adversary.lr or settings["lr"]
        self._full_rates = [settings["lr"] for settings in self._settings()]

    def _settings(self) -> list[dict[str, Any]]:
        return [each for optimizer in self.optimizers.values() for each in optimizer.param_groups]

    def take_step(self, record: Record) -> None:
        for settings, rate in zip(self._settings(), self._full_rates, strict=True):
            settings["lr"] = rate * record.lr_scale
        steps: list[Step] = []
        for number, phase in enumerate(self.stage.phases):
            everyone = range(len(self.groups))
            turns = [[g] for g in everyone] if phase.groups == "in-turn" else [list(everyone)]
            for turn in turns * phase.repeat:
                first = not steps
                steps = self._forward(record, turn, number)
                if first:
                    self._train_adversaries("before", record, steps)
                self._apply(
                    f"phase {number + 1}",
                    record,
                    self._phase_loss(phase, record, steps, turn),
                    self.optimizers[""],
                    [self._moved[number][g] for g in turn],
                )
        self._train_adversaries("after", record, steps)
        with torch.no_grad():
            for group, step in zip(self.groups, steps, strict=True):
                if group.matching:
                    group.matching.observe(step)
                for term in group.terms.values():
                    term.after_step(step)

    def _forward(self, record: Record, turn: Sequence[int], phase: int) -> list[Step]:
        """Source and target share one pass, with gradients only where they will be used."""
        steps, update = [], self.stage.phases[phase].update or NETWORK_PARTS
        moves_encoder = "encoder" in update or NORMS in update
        for number, group in enumerate(self.groups):
            with _statistics_held((self._held[phase] if number in turn else self._resting)[number]):
                with torch.set_grad_enabled(number in turn and moves_encoder):
                    key = record.progress.step, next(record.passes)
                    encoding = distributed.encode(group.network.encoder, record.batch, key)
                view = group.network.classify(record.batch, encoding)
            steps.append(Step(view, record.labels, record.progress, group.network))
        if len(steps) == 1:
            return steps
        # Peers are copies with no peers of their own: a cycle would keep each step's graph alive.
        return [replace(step, peers=[p for p in steps if p is not step]) for step in steps]

    def _phase_loss(
        self, phase: Phase, record: Record, steps: Sequence[Step], turn: Sequence[int]
    ) -> Tensor:
        parts = []
        for number in turn:
            terms, step = self.groups[number].terms, steps[number]
            for name, factor in (phase.minimise or dict.fromkeys(terms, 1.0)).items():
                value = terms[name](self._seen_by(name, self.groups[number], step))
                parts.append(_scaled(value, factor * record.weights[name]))
                record.values[name].append(value.detach())
                while step.logged:
                    key, logged = step.logged.popitem()
                    record.values[f"{name}.{key}"].append(logged)
        return sum(parts[1:], parts[0])

    def _seen_by(self, name: str, group: Group, step: Step) -> Step:
        if group.matching and self.stage.losses[name].weighting.match_shares:
            return group.matching.matched(step)
        return step

    def _train_adversaries(
        self, order: Literal["before", "after"], record: Record, steps: Sequence[Step]
    ) -> None:
        for name, adversary in self.groups[0].adversaries.items():
            if adversary.order != order:
                continue
            stale = adversary.fresh and order == "after"
            current = self._forward(record, (), 0) if stale else steps
            seen = list(map(partial(self._seen_by, name), self.groups, current))
            for _ in range(adversary.steps):
                first, *others = values = [
                    group.terms[name].adversary_forward(step)
                    for group, step in zip(self.groups, seen, strict=True)
                ]
                record.values[f"{name}.adversary"] += [value.detach() for value in values]
                loss = _scaled(sum(others, first), abs(record.weights[name]))
                optimizer, moved = self.optimizers[name], self._opposed[name]
                self._apply(f"adversary of {name}", record, loss, optimizer, moved)

    def _apply(
        self,
        name: str,
        record: Record,
        loss: Tensor,
        optimizer: torch.optim.Optimizer,
        by_group: Sequence[Sequence[nn.Parameter]],
    ) -> None:
        if not loss.requires_grad:
            raise UserError(f"The loss of {name} depends on no parameter that it may update.")
        moved = list(chain(*by_group))
        loss.backward(inputs=moved)
        distributed.average_gradients(moved)
        if self.stage.train.clip_norm:
            # A group at a time, so that groups with no peer terms stay independent.
            for parameters in by_group:
                nn.utils.clip_grad_norm_(parameters, self.stage.train.clip_norm, foreach=True)
        optimizer.step()
        if record.after_update:
            record.after_update(name)
        for parameter in moved:
            parameter.grad = None


@contextmanager
def _statistics_held(layers: Sequence[Any]) -> Iterator[None]:
    """Inside, batch normalisation uses the batch's statistics and leaves its running ones alone."""
    for layer in layers:
        layer.track_running_stats = False
    try:
        yield
    finally:
        for layer in layers:
            layer.track_running_stats = True


def _scaled(value: Tensor, factor: float) -> Tensor:
    return value if factor == 1 else value * factor
