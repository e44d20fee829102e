"""Samples of rows that are the same at every call."""

import numpy as np
from numpy.typing import NDArray


def sample_ids(rows: int, most: int) -> list[int]:
    """A fixed sample of row numbers."""
    return np.random.default_rng(0).permutation(rows)[:most].tolist()


def sorted_sample(rows: int, most: int) -> NDArray[np.int64]:
    """The same rows as `sample_ids`, in their own order."""
    return np.sort(np.array(sample_ids(rows, most), np.int64))
