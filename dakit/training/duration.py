"""How long a run will take, from a few trial steps on this machine."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from dakit.interfaces.batch import Batch
from dakit.interfaces.network import Network
from dakit.training.trainer import Trainer
from dakit.utils.precision import products_in
from dakit.utils.threads import at_most_threads

_TIMED_ROWS = 32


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


def estimate(trial: Trainer, predicted_rows: int) -> Estimate:
    """The trial steps spoil `trial`, which must not train afterwards."""
    data, network, groups = trial.data, trial.start.networks[0], len(trial.start.networks)
    spans = [(0, 0.0)]
    for index, settings in enumerate(trial.recipe.descents):
        stage = trial.trial_run(settings, index)
        with products_in(stage.dtype):
            start = sum(term.seconds_before_stage() for term in stage.groups[0].terms.values())
            scored = [data.validation, *[data.target] * stage.selector.uses_target]
            scoring = sum(_seconds_a_row(network, rows) * len(rows) for rows in scored) * groups
        with at_most_threads(stage.train.threads):
            step = min(_timed(partial(stage.take_step, number)) for number in range(2))
        steps = stage.train.epochs * stage.steps_per_epoch
        spans += [(1, start + step), (steps - 1, (steps - 1) * step + stage.train.epochs * scoring)]
    done, seconds = np.cumsum(spans, 0).T.tolist()
    end = _seconds_a_row(network, data.validation) * len(data.validation)
    end += _seconds_a_row(network, data.target or data.validation) * predicted_rows
    return Estimate(done, seconds, seconds[-1] + end)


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
