"""Tells whether two rows are the same, and whether a row trained a model."""

from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dakit.interfaces.rows import Rows

Keys = NDArray[np.uint64]
_CELLS_A_CHUNK = 50_000


def row_keys(rows: Rows) -> Keys:
    """A hash of each row, which does not depend on the file or format that it came from."""
    if rows.features is not None:
        return _matrix_keys(rows.features)
    pairs = zip(rows.contents(), rows.aspects or [()] * len(rows), strict=True)
    hashes = (blake2b(ascii(pair).encode(), digest_size=8).digest() for pair in pairs)
    return np.frombuffer(b"".join(hashes), "<u8")


def _matrix_keys(matrix: Any) -> Keys:
    """A sum over the cells, to which zeros add nothing, so that sparse and dense rows agree."""
    salts = np.random.PCG64(0).random_raw(matrix.shape[1]) | np.uint64(1)

    def bits(values: NDArray[Any]) -> NDArray[np.uint32]:
        # Adding 0 turns -0 into 0.
        return np.add(values, 0, dtype=np.float32).view(np.uint32)

    if sparse.issparse(matrix):
        sums = np.insert((bits(matrix.data) * salts[matrix.indices]).cumsum(), 0, 0)
        return np.diff(sums[matrix.indptr])
    chunks = np.array_split(matrix, matrix.size // _CELLS_A_CHUNK + 1)
    return np.concatenate([bits(chunk) @ salts for chunk in chunks])


def recur(rows: Rows, keys: Keys) -> bool:
    """Whether rows are equal by chance, as in a table of a few categories, and not as copies."""
    return rows.features is not None and 2 * len(np.unique(keys)) <= len(keys)


def _marks(keys: Keys) -> NDArray[np.uint32]:
    """Half of each hash: enough to know a row again, and too little to work one out."""
    return (keys >> np.uint64(32)).astype(np.uint32)


@dataclass(frozen=True)
class TrainedRows:
    """Marks of the rows whose labels trained a model, so that they never score it."""

    source: NDArray[np.uint32] = field(default_factory=lambda: np.empty(0, np.uint32))
    labelled: NDArray[np.uint32] = field(default_factory=lambda: np.empty(0, np.uint32))

    @classmethod
    def of_source(cls, rows: Rows) -> Self:
        keys = row_keys(rows)
        return cls() if recur(rows, keys) else cls(np.unique(_marks(keys)))

    def with_labelled(self, rows: Rows) -> Self:
        return type(self)(self.source, np.sort(np.append(self.labelled, _marks(row_keys(rows)))))

    def were_labelled(self, rows: Rows) -> NDArray[np.bool_]:
        """Which rows were given with `--labelled`. Where rows recur, each stands for one only."""
        if not len(self.labelled):
            return np.zeros(len(rows), bool)
        marks = _marks(keys := row_keys(rows))
        given = self.labelled.searchsorted(marks, "right") - self.labelled.searchsorted(marks)
        return given > (copy_numbers(marks) if recur(rows, keys) else 0)

    def include(self, rows: Rows) -> NDArray[np.bool_]:
        return np.isin(_marks(row_keys(rows)), self.source) | self.were_labelled(rows)


def copy_numbers(keys: NDArray[Any]) -> NDArray[np.int64]:
    """For each entry, how many equal ones come before it."""
    order, found = keys.argsort(kind="stable"), np.empty(len(keys), np.int64)
    found[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return found


def places_among(rows: Rows, wanted: Rows) -> NDArray[np.int64]:
    """The number among `rows` of each wanted row, or -1. No row is matched twice."""
    keys, wanted_keys = row_keys(rows), row_keys(wanted)
    order = keys.argsort(kind="stable")
    at = keys[order].searchsorted(wanted_keys) + copy_numbers(wanted_keys)
    found = at < keys[order].searchsorted(wanted_keys, "right")
    return np.where(found, np.append(order, -1)[at.clip(max=len(keys))], -1)
