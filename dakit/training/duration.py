"""How long a run will take, from a few trial steps on this machine."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from dakit.interfaces.batch import Batch
from dakit.interfaces.network import Network
from dakit.interfaces.precision import products_in
from dakit.training.hardware import at_most_threads
from dakit.training.trainer import Trainer

_TIMED_ROWS = 32


def estimate_seconds(spare: Trainer, predicted_rows: int) -> float:
    """If no stage stops early. The trial steps spoil `spare`, which must not train afterwards."""
    data, network, groups = spare.data, spare.networks[0], len(spare.networks)
    total = _seconds_a_row(network, data.validation) * len(data.validation)
    total += _seconds_a_row(network, data.target or data.validation) * predicted_rows
    for index in range(len(spare.recipe.stages)):
        stage = spare.start_stage(index)
        with products_in(stage.dtype):
            total += sum(term.seconds_before_stage() for term in stage.groups[0].terms.values())
            scored = [data.validation, *[data.target] * stage.selector.uses_target]
            scoring = sum(_seconds_a_row(network, rows) * len(rows) for rows in scored) * groups
        with at_most_threads(stage.train.threads):
            step = min(_timed(partial(stage.take_step, number)) for number in range(2))
        total += stage.train.epochs * (stage.steps_per_epoch * step + scoring)
    return total


def in_words(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes < 2:
        return "a minute or less" if seconds < 60 else "a minute or two"
    return f"about {minutes} minutes" if minutes < 120 else f"about {minutes / 60:.0f} hours"


def _seconds_a_row(network: Network, rows: Batch) -> float:
    sample = rows.take(np.arange(0, len(rows), -(-len(rows) // _TIMED_ROWS)))
    return min(_timed(partial(network.infer, sample)) for _ in range(2)) / len(sample)


def _timed(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.monotonic() - start
