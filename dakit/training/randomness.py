"""Every random draw is a function of the seed and a place in the run, so runs resume exactly."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from math import ceil

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dakit.interfaces.batch import Indices
from dakit.interfaces.step import TrainingData
from dakit.utils.digest import digest

# Torch has one generator a device and process, so fits on several threads must take turns.
_GENERATORS = threading.RLock()
_device: ContextVar[torch.device | None] = ContextVar("device", default=None)


def _number(*key: object) -> int:
    return int(digest(*key)[:15], 16)


@contextmanager
def own_generators(device: torch.device) -> Iterator[None]:
    """Inside, `reseed` seeds the CPU's generator and this device's. Both are restored after."""
    with _GENERATORS, torch.random.fork_rng([device] if device.type == "cuda" else []):
        token = _device.set(device)
        try:
            yield
        finally:
            _device.reset(token)


def reseed(*key: object) -> None:
    # `torch.manual_seed` would also seed every GPU that the run does not use.
    torch.default_generator.manual_seed(seed := _number(*key))
    if (device := _device.get()) is not None and device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)


def batch_ids(rows: int, batch_size: int, step: int, key: tuple[object, ...]) -> Indices:
    """The rows of a step. Each pass is shuffled; its last batch is filled from its first."""
    size = min(batch_size, rows)
    passes, batch = divmod(step, ceil(rows / size))
    return _shuffled(rows, passes, *key).take(np.arange(size) + batch * size, mode="wrap")


def row_chances(
    data: TrainingData, balance: float, weights: Tensor | None = None
) -> NDArray[np.float64] | None:
    """How often each source row is drawn, so that all sources count alike. None if all rows do."""
    if not balance and len(data.source_sizes) < 2 and weights is None:
        return None
    cuts, found = np.cumsum(data.source_sizes)[:-1], []
    given = np.ones(len(data.labels)) if weights is None else weights.cpu().double().numpy()
    for labels, own in zip(
        *(np.split(x, cuts) for x in (data.labels.cpu().numpy(), given)), strict=True
    ):
        each = own * np.bincount(labels)[labels] ** -float(balance) if balance else own
        found.append(each / each.sum())
    return np.concatenate(found)


def weighted_ids(
    cumulative: NDArray[np.float64], batch_size: int, step: int, key: tuple[object, ...]
) -> Indices:
    """The rows of a step, drawn with replacement, given the running sum of their weights."""
    draws = np.random.default_rng(_number(step, *key)).random(min(batch_size, len(cumulative)))
    return cumulative.searchsorted(draws * cumulative[-1])


@lru_cache(maxsize=8)
def _shuffled(rows: int, *key: object) -> Indices:
    return np.random.default_rng(_number(*key)).permutation(rows)
