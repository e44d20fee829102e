"""Turns rows into tensors, once, and builds the networks that read them."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch

from dakit.data.splits import Labelled, Source
from dakit.interfaces.batch import Batch
from dakit.interfaces.network import Head, Network, Preprocessor
from dakit.interfaces.rows import Corpus, Kind, Rows
from dakit.interfaces.step import TrainingData
from dakit.recipe.schema import Architecture, Recipe
from dakit.training.hardware import choose_device
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)


def check_kind(recipe: Architecture, kind: Kind) -> None:
    if kind not in (kinds := recipe.encoder.build().kinds):
        raise UserError(
            f"The encoder {recipe.encoder.name} reads {' or '.join(kinds)}, not {kind}. "
            "Choose another recipe or, if the data has aspects, name their column with "
            "--aspect-column."
        )


def prepare(
    recipe: Recipe,
    source: Source,
    target: Rows | None,
    predicted: Sequence[Rows] = (),
    background: Sequence[Rows] = (),
    made_up: bool = False,
) -> tuple[Preprocessor, TrainingData]:
    """`predicted` and `background` become the corpus's `others` and `background`."""
    check_kind(recipe, source.training.rows.kind)
    training, others = [source.training.rows], [source.validation.rows, *predicted]
    if recipe.adapts:
        if not target:
            raise UserError("This recipe adapts to a target domain. Give one with --target.")
        training.append(target)
    preprocessor: Preprocessor = recipe.encoder.build().preprocessor()
    preprocessor.fit(corpus := Corpus(training, others, background, made_up))
    for role, rows in zip(("source", "target"), (training[0], target), strict=True):
        if rows and (cut := preprocessor.truncated(rows)):
            log.info("%d of %d %s rows are cut to the encoder's length.", cut, len(rows), role)
    data = as_tensors(preprocessor, source, target if recipe.adapts else None, recipe.device)
    return preprocessor, replace(data, corpus=corpus)


def as_tensors(
    preprocessor: Preprocessor, source: Source, target: Rows | None, device_name: str
) -> TrainingData:
    device = choose_device(device_name)

    def tensors(rows: Rows) -> Batch:
        batch = preprocessor(rows)
        return replace(batch, rows=batch.rows | {"id": torch.arange(len(rows))}).to(device)

    def labels(part: Labelled) -> torch.Tensor:
        return torch.tensor(source.classes.numbers(part.labels), device=device)

    source_batch = tensors(source.training.rows)
    return TrainingData(
        classes=len(source.classes),
        source=source_batch,
        labels=labels(source.training),
        source_sizes=source.sizes,
        class_names=source.classes.names,
        validation=tensors(source.validation.rows),
        validation_labels=labels(source.validation),
        target=tensors(target) if target else source_batch.part(slice(0)),
    )


def build_network(
    recipe: Architecture, preprocessor: Preprocessor, sample: Batch, classes: int
) -> Network:
    """The encoder's width is measured on `sample`, so no encoder has to declare it."""
    encoder = recipe.encoder.build()
    encoder.setup(preprocessor)
    with torch.no_grad():
        width = encoder.to(sample.layout.device).eval()(sample).features.shape[1]
    heads = [build_head(recipe, width, classes) for _ in range(recipe.heads)]
    return Network(encoder, heads).to(sample.layout.device).train()


def build_head(recipe: Architecture, features: int, classes: int) -> Head:
    head = recipe.head.build()
    head.setup(features, classes)
    return head
