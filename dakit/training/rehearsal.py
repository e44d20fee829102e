"""One step of a recipe on made-up data, to see where its gradients go."""

from collections import defaultdict
from dataclasses import dataclass

import torch
from torch import nn

from dakit.data.splits import Source
from dakit.data.synthetic import synthetic_domain
from dakit.interfaces.rows import Kind
from dakit.recipe.schema import Recipe
from dakit.training.preparation import prepare
from dakit.training.stage import StageRun
from dakit.training.trainer import Trainer


@dataclass(frozen=True)
class Rehearsal:
    moved: dict[str, dict[str, int]]
    """For each update, the parts that got a gradient, and their numbers of parameters."""
    idle: list[str]
    """Trainable parts and parameters that no update reached."""


def synthetic_trainer(recipe: Recipe, kind: Kind) -> Trainer:
    source = Source.of([synthetic_domain("source", kind)], None, recipe.seed, None)
    target = synthetic_domain("target", kind).rows
    return Trainer(recipe, *prepare(recipe, source, target, made_up=True))


def rehearse(recipe: Recipe, kind: Kind) -> Rehearsal:
    moved: dict[str, dict[str, int]] = {}
    trainable: dict[str, set[str]] = defaultdict(set)
    reached, active = set[str](), set[str]()
    with torch.random.fork_rng():
        trainer = synthetic_trainer(recipe, kind)
        for index in range(len(recipe.stages)):
            stage = trainer.stage = trainer.start_stage(index, trainer.stage if index else None)
            parameters = _parameters(stage)
            for part, name, _ in parameters:
                trainable[part].add(name)
            prefix = f"stage {stage.stage.name or index + 1}, " * (len(recipe.stages) > 1)
            # As in the last epoch, so that weights have ramped up and terms have a state.
            stage.epoch = stage.train.epochs
            stage.finish_epoch()
            for update in stage.updater.updates(stage.record(stage.epoch * stage.steps_per_epoch)):
                sizes = moved[prefix + update] = defaultdict(int)
                for part, name, parameter in parameters:
                    if parameter.grad is not None:
                        reached.add(name)
                        if parameter.grad.any():
                            active.add(part)
                            sizes[part] += parameter.numel()
    idle = [part for part in trainable if part not in active]
    return Rehearsal(moved, idle + sorted(n for part in active for n in trainable[part] - reached))


def _parameters(stage: StageRun) -> list[tuple[str, str, nn.Parameter]]:
    """Each trainable parameter of each group, with its part and its full name."""
    return [
        (part, f"{part}.{name}", parameter)
        for group in stage.groups
        for part, module in group.parts.items()
        for name, parameter in module.named_parameters()
        if parameter.requires_grad
    ]
