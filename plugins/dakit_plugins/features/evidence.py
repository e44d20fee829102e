"""Tells counts and pixels from measurements, by the source's values."""

from typing import Any

import numpy as np
from scipy import sparse

_MOSTLY_ZERO = 0.2
_MANY_COLUMNS = 48
_COMMON = 0.05
"""The share of rows that must fill a column for it to be judged on its own."""


def filled_counts(values: Any) -> Any:
    """In how many rows each column is not zero."""
    return np.asarray((values != 0).sum(0))


def is_mostly_zero(filled: Any, rows: int) -> bool:
    return bool(filled.mean() < _MOSTLY_ZERO * rows)


def guess_scale(values: Any, filled: Any) -> tuple[str, str]:
    """The scale that suits the values, and the evidence for it."""
    if len(filled) >= _MANY_COLUMNS and values.min() >= 0:
        highest = values.max(0)
        highest = highest.toarray().ravel() if sparse.issparse(highest) else highest
        if is_mostly_zero(filled, values.shape[0]):
            matrix = sparse.csr_array(values)
            if _are_counts(matrix, filled, highest):
                return "tf-idf", "they look like word counts: small whole numbers, mostly zero"
            lengths = (matrix * matrix).sum(1)
            if lengths.any() and np.allclose(lengths[lengths > 0], 1, atol=1e-3):
                return "none", "they are mostly zero, and each row already has length 1"
        if _share_a_range(values, filled, highest):
            return "shared", "they look like pixels: most columns span the same range"
    return "standard", "they look like measurements, not counts or pixels"


def _are_counts(matrix: Any, filled: Any, highest: Any) -> bool:
    """Words mostly occur once in a text, many are repeated, and long texts repeat them most."""
    data, rows = matrix.data, matrix.shape[0]
    if (data != np.round(data)).any() or 4 * (data == 1).sum() < filled.sum():
        return False
    lengths = (matrix != 0).sum(1)
    # The rows of a one-hot table are about equally long, and only its measurements exceed 1.
    uneven = lengths.std() > 0.2 * lengths.mean()
    judged = _MANY_COLUMNS + (0 if uneven else np.count_nonzero(filled) // 4)
    repeated = highest[np.argsort(-filled, kind="stable")[:judged]] > 1
    if repeated.mean() < 0.5 and not (uneven and highest.max() <= 1):
        return False
    large = (filled >= _COMMON * rows) & (matrix.sum(0) > 5 * filled)
    columns = matrix[:, np.flatnonzero(large)].toarray()
    together = (lengths - lengths.mean()) @ (columns - columns.mean(0)) / rows
    return bool((together > 0.25 * lengths.std() * columns.std(0)).all())


def _share_a_range(values: Any, filled: Any, highest: Any) -> bool:
    # A column of only zeros and its highest value is an indicator.
    graded = np.asarray(values.sum(0, dtype=np.float64)) < 0.99 * filled * highest
    reaching = graded & (highest >= 0.9 * highest.max())
    return bool(2 * reaching.sum() > np.count_nonzero(filled))
