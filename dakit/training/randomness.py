"""Every random draw is a function of the seed and a place in the run, so runs resume exactly."""

from functools import lru_cache
from math import ceil

import numpy as np
import torch
from numpy.typing import NDArray

from dakit.interfaces.batch import Indices
from dakit.interfaces.step import TrainingData
from dakit.utils.digest import digest


def _number(*place: object) -> int:
    return int(digest(*place)[:15], 16)


def reseed(*place: object) -> None:
    torch.manual_seed(_number(*place))


def batch_ids(rows: int, batch_size: int, step: int, place: tuple[object, ...]) -> Indices:
    """The rows of a step. Each pass is shuffled; its last batch is filled from its first."""
    size = min(batch_size, rows)
    passes, batch = divmod(step, ceil(rows / size))
    return _shuffled(rows, passes, *place).take(np.arange(size) + batch * size, mode="wrap")


def running_chances(data: TrainingData, balance: float) -> NDArray[np.float64] | None:
    """For `weighted_ids`, so that each source is drawn from equally often. None if unweighted."""
    if not balance and len(data.source_sizes) < 2:
        return None
    sources = np.split(data.labels.cpu().numpy(), np.cumsum(data.source_sizes)[:-1])
    weights = [np.bincount(labels)[labels] ** -float(balance) for labels in sources]
    return np.concatenate([each / each.sum() for each in weights]).cumsum()


def weighted_ids(
    cumulative: NDArray[np.float64], batch_size: int, step: int, place: tuple[object, ...]
) -> Indices:
    """The rows of a step, drawn with replacement, given the running sum of their weights."""
    draws = np.random.default_rng(_number(step, *place)).random(min(batch_size, len(cumulative)))
    return cumulative.searchsorted(draws * cumulative[-1])


@lru_cache(maxsize=8)
def _shuffled(rows: int, *place: object) -> Indices:
    return np.random.default_rng(_number(*place)).permutation(rows)
