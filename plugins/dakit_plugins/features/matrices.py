"""Checks arrays and sparse matrices, and fills their gaps."""

from typing import Any

import numpy as np
from scipy import sparse

import dakit

MAX_SPARSE_WIDTH = 2**22


def width(values: Any, file: str) -> int:
    """The number of features in what must be a matrix of numbers."""
    if values.ndim != 2 or values.dtype.kind not in "biuf" or not values.shape[1]:
        found = f"{values.dtype} of shape {values.shape}"
        raise dakit.UserError(f"{file}: expected numbers of shape (rows, features), not {found}.")
    if sparse.issparse(values) and values.shape[1] > MAX_SPARSE_WIDTH:
        raise dakit.UserError(
            f"{file}: there may be {MAX_SPARSE_WIDTH:,} features, not {values.shape[1]:,}."
        )
    return values.shape[1]


def as_float32(values: Any, file: str) -> Any:
    """A C-ordered array, or a canonical CSR matrix. Numbers too large become infinite."""
    width(values, file)
    with np.errstate(over="ignore"):
        if not sparse.issparse(values):
            return np.ascontiguousarray(values, dtype=np.float32)
        matrix = sparse.csr_array(values, dtype=np.float32, copy=True)
    matrix.check_format()
    matrix.sum_duplicates()
    return matrix


def dense(matrix: Any) -> Any:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def stack(matrices: list[Any]) -> Any:
    """The rows of all, which are sparse if any is."""
    if len(matrices) == 1:
        return matrices[0]
    if any(map(sparse.issparse, matrices)):
        return sparse.vstack(list(map(sparse.csr_array, matrices)), format="csr")
    return np.concatenate(matrices)


def column_means(values: Any) -> list[float]:
    """Each column's mean over its finite numbers, or 0 if it has none."""
    known = np.isfinite(values)
    if known.all() and len(values):
        return values.mean(0, np.float64).tolist()
    return (values.sum(0, np.float64, where=known) / np.maximum(known.sum(0), 1)).tolist()


def rows_with(test: Any, matrix: Any) -> Any:
    """Whether each row holds a number that passes the test, which zero must fail."""
    if not sparse.issparse(matrix):
        return test(matrix).any(1)
    rows = np.searchsorted(matrix.indptr, np.flatnonzero(test(matrix.data)), "right") - 1
    return np.bincount(rows, minlength=matrix.shape[0]) > 0


def impute(matrix: Any, fill: list[float], flagged: list[int]) -> Any:
    """NaN becomes its column's `fill`, or 0. Each `flagged` column adds one that marks its gaps."""
    by_column = np.asarray(fill or np.zeros(matrix.shape[1]), np.float32)
    if not sparse.issparse(matrix):
        gaps = np.isnan(matrix)
        return np.hstack([np.where(gaps, by_column, matrix), gaps[:, flagged]])
    filled, marks = matrix.copy(), matrix[:, flagged]
    filled.data = np.where(np.isnan(matrix.data), by_column[matrix.indices], matrix.data)
    marks.data = np.isnan(marks.data).astype(np.float32)
    return sparse.hstack([filled, marks], format="csr")
