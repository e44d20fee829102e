"""Builds the state of a fit around given features, with no real model behind them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dakit.interfaces.batch import Batch, Segments
from dakit.interfaces.network import IN_TARGET, Encoding, Head, Network, Preprocessor
from dakit.interfaces.policies import Predictor
from dakit.interfaces.rows import Rows
from dakit.interfaces.stages import State
from dakit.interfaces.step import TrainingData
from dakit.interfaces.task import Task
from dakit.registry.catalog import catalog
from dakit.testing.fake_step import GivenFeatures

# Sizes that no saved tensor has by chance.
SOURCE_ROWS, VALIDATION_ROWS, TARGET_ROWS = 41, 13, 37


@dataclass(frozen=True, repr=False)
class Shift:
    """Three clusters of source rows, and a target that is stretched and moved."""

    description: str
    has_classes: bool = True
    width: int = 6
    scale: float = 1.0
    constant_columns: int = 0
    validation_classes: int = 3
    weighted: bool = False
    has_target: bool = True

    def __repr__(self) -> str:
        return self.description


class _Normalised(GivenFeatures):
    """The given features, through a batch normalisation that starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.norm = nn.BatchNorm1d(width)

    def forward(self, batch: Batch) -> Encoding:
        return Encoding(self.norm(super().forward(batch).features))


class _AnyWidthHead(Head):
    """A fixed linear head that pads or cuts its input, since a transform may change the width."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)

    def setup(self, features: int, classes: int) -> None:
        pass

    def forward(self, features: Tensor) -> Tensor:
        return F.pad(features, (0, self.weight.shape[1] - features.shape[1])) @ self.weight.T


class _NoPreprocessor(Preprocessor):
    def __call__(self, rows: Rows) -> Batch:
        raise NotImplementedError("a check has no rows to preprocess")


def fake_state(shift: Shift) -> State:
    """The state after a stage that has trained one linear head. Gradient descent does nothing."""
    random = torch.Generator().manual_seed(0)
    centres = 2 * torch.randn(3, shift.width, generator=random)
    task = _task(shift.has_classes)

    def rows(classes: Tensor, in_target: bool = False) -> Batch:
        features = centres[classes] + torch.randn(len(classes), shift.width, generator=random)
        features = shift.scale * (1.3 * features + 0.7 if in_target else features)
        features[:, : shift.constant_columns] = 0.3
        return Batch(
            Segments(np.ones(len(classes))),
            {"states": features},
            {"features": features, "id": torch.arange(len(classes))},
            host={IN_TARGET: np.full(len(classes), in_target)},
        )

    source = torch.arange(SOURCE_ROWS) % 3
    validation = torch.arange(VALIDATION_ROWS) % shift.validation_classes
    data = TrainingData(
        classes=len(task.classes),
        source=rows(source),
        labels=task.encode(_labels(task, source)),
        validation=rows(validation),
        validation_labels=task.encode(_labels(task, validation)),
        target=rows(torch.arange(TARGET_ROWS * shift.has_target) % 3, in_target=True),
        source_sizes=[SOURCE_ROWS],
        class_names=task.classes,
        task=task,
    )
    head = _AnyWidthHead(centres[: task.width] / shift.width)
    return State(
        data,
        _NoPreprocessor(),
        [Network(_Normalised(shift.width), [head])],
        Predictor(),
        descend=lambda settings, state: state,
        weights=torch.linspace(0, 2, SOURCE_ROWS) if shift.weighted else None,
        shares=source.bincount() / SOURCE_ROWS if shift.has_classes else None,
    )


def _task(has_classes: bool) -> Task:
    """The most general installed task that has classes, or that has none."""
    tasks: list[Task] = list(catalog().ranked("task").values())
    *_, task = (each for each in tasks if each.has_classes == has_classes)
    task.fit(_labels(task, torch.arange(SOURCE_ROWS) % 3))
    return task


def _labels(task: Task, classes: Tensor) -> Sequence[str]:
    return [task.sample_labels[number] for number in classes.tolist()]
