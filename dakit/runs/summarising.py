"""Summarises the source at the end of a fit, from a bounded sample of its rows."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dakit.assessment.identity import copy_numbers
from dakit.assessment.observation import SAMPLE_ROWS, enough_rows
from dakit.assessment.summary import bands, summarise
from dakit.data.splits import Labelled, Source
from dakit.interfaces.assessment import SourceSummary
from dakit.interfaces.stages import State
from dakit.training.model import Model
from dakit.training.randomness import reseed

# Texts and images that no stage has encoded yet are slow to encode, so fewer are drawn.
_SLOW_ROWS, _SLOW_ROWS_A_GROUP = 400, 20


def summarise_source(
    model: Model, state: State, source: Source, held_out: NDArray[Any], features: Tensor
) -> SourceSummary:
    """`features` are those of the validation rows `held_out`."""
    reseed("summary")
    groups, validation, values = _groups(source)
    counts = groups.bincount(minlength=len(source.task.classes))
    known = [x for x in map(state.encoded, model.encoders) if x is not None]
    if cached := len(known) == len(model.encoders):
        most = SAMPLE_ROWS
    elif source.training.rows.features is not None:
        most = enough_rows(len(counts))
    else:
        most = max(_SLOW_ROWS, _SLOW_ROWS_A_GROUP * len(counts))
    # From each group in turn, so that a rare one keeps all its rows.
    order = torch.randperm(len(groups)).numpy()
    ids = np.sort(order[copy_numbers(groups.numpy()[order]).argsort(kind="stable")[:most]])
    if cached:
        sample = torch.cat([each[ids].cpu() for each in known], 1).float()
    else:
        sample = model.encode(state.data.source.take(ids))
    return summarise(sample, groups[ids], counts, (features, validation[held_out]), values)


def _groups(source: Source) -> tuple[Tensor, Tensor, Tensor | None]:
    """Those of the training rows and of the validation rows, and the bands' mean labels."""
    task = source.task
    if task.has_classes:
        return task.encode(source.training.labels), task.encode(source.validation.labels), None

    def numbers(part: Labelled) -> Tensor:
        return task.combine(task.encode(part.labels).view(1, -1, 1), lambda x: x)[:, 0].double()

    return bands(numbers(source.training), numbers(source.validation))
