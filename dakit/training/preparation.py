"""Turns rows into tensors, once, and builds the networks that read them."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from dakit.data.splits import Labelled, Source
from dakit.interfaces.batch import Batch
from dakit.interfaces.network import IN_TARGET, Head, Network, Preprocessor
from dakit.interfaces.rows import Corpus, Rows
from dakit.interfaces.step import TrainingData
from dakit.recipe.schema import Architecture, Recipe
from dakit.training.hardware import choose_device
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)


def check_kind(recipe: Architecture, kind: str) -> None:
    if kind not in (kinds := recipe.encoder.build().kinds):
        raise UserError(
            f"The encoder {recipe.encoder.name} reads {' or '.join(kinds)}, not {kind}. Choose "
            "another recipe or, if a column was not recognised, name it with its --*-column option."
        )


def prepare(
    recipe: Recipe,
    source: Source,
    target: Rows | None,
    predicted: Sequence[Rows] = (),
    background: Sequence[Rows] = (),
) -> tuple[Preprocessor, TrainingData]:
    """`predicted` and `background` become the corpus's `others` and `background`."""
    check_kind(recipe, source.training.rows.kind)
    training, others = [source.training.rows], [source.validation.rows, *predicted]
    if recipe.adapts:
        if not target:
            raise UserError("This recipe adapts to a target domain. Give one with --target.")
        training.append(target)
    preprocessor: Preprocessor = recipe.encoder.build().preprocessor()
    preprocessor.fit(corpus := Corpus(training, others, background))
    for decision in preprocessor.decisions():
        log.info("%s", decision)
    for role, rows in zip(("source", "target"), (training[0], target), strict=True):
        if rows and (cut := preprocessor.truncated(rows)):
            log.info("%d of %d %s rows are cut to the encoder's length.", cut, len(rows), role)
    data = as_tensors(preprocessor, source, target if recipe.adapts else None, recipe.device)
    return preprocessor, replace(data, corpus=corpus)


def as_batch(preprocessor: Preprocessor, rows: Rows, in_target: bool) -> Batch:
    batch = preprocessor(rows)
    return replace(batch, host=batch.host | {IN_TARGET: np.full(len(rows), in_target)})


def class_shares(data: TrainingData, chances: NDArray[np.float64] | None) -> torch.Tensor | None:
    """How often each class is drawn, given each row's chance. None for a task without classes."""
    if not data.classes:
        return None
    counts = np.bincount(data.labels.cpu().numpy(), chances, data.classes)
    return torch.tensor(counts / counts.sum(), dtype=torch.float32, device=data.labels.device)


def as_tensors(
    preprocessor: Preprocessor, source: Source, target: Rows | None, device_name: str
) -> TrainingData:
    device = choose_device(device_name)

    def tensors(rows: Rows, in_target: bool = False) -> Batch:
        batch = as_batch(preprocessor, rows, in_target)
        return replace(batch, rows=batch.rows | {"id": torch.arange(len(rows))}).to(device)

    def labels(part: Labelled) -> torch.Tensor:
        return source.task.encode(part.labels).to(device)

    source_batch = tensors(source.training.rows)
    return TrainingData(
        classes=len(source.task.classes),
        source=source_batch,
        labels=labels(source.training),
        source_sizes=source.sizes,
        class_names=source.task.classes,
        task=source.task,
        validation=tensors(source.validation.rows),
        validation_labels=labels(source.validation),
        target=tensors(target, in_target=True) if target else source_batch.part(slice(0)),
    )


def build_network(
    recipe: Architecture, preprocessor: Preprocessor, sample: Batch, outputs: int
) -> Network:
    """The encoder's width is measured on `sample`, so no encoder has to declare it."""
    encoder = recipe.encoder.build()
    encoder.setup(preprocessor)
    with torch.no_grad():
        width = encoder.to(sample.layout.device).eval()(sample).features.shape[1]
    heads = [build_head(recipe, width, outputs) for _ in range(recipe.heads)]
    return Network(encoder, heads).to(sample.layout.device).train()


def build_head(recipe: Architecture, features: int, outputs: int) -> Head:
    head = recipe.head.build()
    head.setup(features, outputs)
    return head
