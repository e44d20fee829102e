"""How long a run will take, from a few trial steps on this machine."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from dakit.interfaces.batch import Batch
from dakit.interfaces.network import Network
from dakit.training.trainer import Trainer
from dakit.utils.precision import products_in
from dakit.utils.threads import at_most_threads

_TIMED_ROWS = 16
# Work that is this many times as fast the second time was cached.
_CACHED = 3


@dataclass(frozen=True)
class Estimate:
    """The time that a run takes if no stage stops early."""

    steps: list[float]
    seconds: list[float]
    """The time by which each number of `steps` is done."""
    total: float

    def share_done(self, steps: int) -> float:
        """Progress by time, since the stages' steps differ in cost."""
        return float(np.interp(steps, self.steps, self.seconds)) / self.total


class _Cost(NamedTuple):
    """Seconds for some work. An encoder that caches rows is slower when it first meets them."""

    usual: float
    first_extra: float


def estimate(trial: Trainer, predicted_rows: int) -> Estimate:
    """The trial steps spoil `trial`, which must not train afterwards."""
    data, network, groups = trial.data, trial.start.networks[0], len(trial.start.networks)
    spans, rows_met = [(0, 0.0)], 0
    for index, settings in enumerate(trial.recipe.descents):
        stage = trial.trial_run(settings, index)
        with products_in(stage.dtype):
            start = sum(term.seconds_before_stage() for term in stage.groups[0].terms.values())
            scored = [data.validation, *[data.target] * stage.selector.uses_target]
            scoring = sum(_cost_a_row(network, rows).usual * len(rows) for rows in scored) * groups
        with at_most_threads(stage.train.threads):
            step = _cost(stage.take_step)
        steps = stage.train.epochs * stage.steps_per_epoch
        new_rows = min(steps * stage.train.batch_size, max(len(data.source) - rows_met, 0))
        rest = steps * step.usual + new_rows / stage.train.batch_size * step.first_extra
        spans += [(1, start), (steps - 1, rest + stage.train.epochs * scoring)]
        rows_met += new_rows
    done, seconds = np.cumsum(spans, 0).T.tolist()
    end = sum(_cost_a_row(network, data.validation)) * len(data.validation)
    row = _cost_a_row(network, data.target or data.validation)
    end += row.usual * predicted_rows + row.first_extra * max(predicted_rows - len(data.target), 0)
    return Estimate(done, seconds, seconds[-1] + end)


def in_words(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes < 2:
        return "a minute or less" if seconds < 60 else "a minute or two"
    return f"about {minutes} minutes" if minutes < 120 else f"about {minutes / 60:.0f} hours"


def _cost_a_row(network: Network, rows: Batch) -> _Cost:
    ids = np.arange(0, len(rows), -(-len(rows) // _TIMED_ROWS))
    cost = _cost(lambda shift: network.infer(rows.take((ids + shift) % len(rows))))
    return _Cost(*(seconds / len(ids) for seconds in cost))


def _cost(work: Callable[[int], object]) -> _Cost:
    """`work` takes a number that picks its rows. The first call also warms the kernels up."""
    cold, new, again = (_timed(partial(work, number)) for number in (0, 1, 1))
    first = min(cold, new)
    return _Cost(again, first - again) if first > _CACHED * again else _Cost(min(first, again), 0)


def _timed(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.monotonic() - start
