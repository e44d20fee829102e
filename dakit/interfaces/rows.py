"""A domain's inputs, without labels: all that preprocessors and the trainer see of a target."""

import hashlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np

from dakit.utils.digest import digest

Span = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Rows:
    """Named columns with one entry a row, as a modality made them."""

    kind: str
    columns: Mapping[str, Any]
    """Each is a tuple of plain data, an array or a CSR matrix. The first is the rows' content:
    rows that are equal in it are duplicates, and are never split between training and validation.
    """
    about: Mapping[str, Any] = field(default_factory=dict)
    """Plain data that holds for all the rows."""

    def __len__(self) -> int:
        first = next(iter(self.columns.values()))
        return first.shape[0] if hasattr(first, "shape") else len(first)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rows) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    @property
    def texts(self) -> tuple[str, ...]:
        return self.columns.get("texts", ())

    @property
    def aspects(self) -> tuple[Span, ...]:
        """The characters of the text that each row asks about, if it asks about some."""
        return self.columns.get("aspects", ())

    @property
    def mentions(self) -> tuple[tuple[Span, ...], ...]:
        """Every aspect in each row's text, the asked one included."""
        return self.columns.get("mentions", ())

    @property
    def features(self) -> Any:
        """A float32 array or CSR matrix, [rows, width]; or None."""
        return self.columns.get("features")

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(self.about.get("feature_names", ()))

    @property
    def sparse(self) -> bool:
        return _is_sparse(self.features)

    @cached_property
    def fingerprint(self) -> str:
        columns = {name: _plain(column) for name, column in self.columns.items()}
        return digest(self.kind, columns, dict(self.about))

    def contents(self) -> Sequence[Hashable]:
        """A value for each row that is equal where rows are duplicates."""
        first = next(iter(self.columns.values()))
        if _is_sparse(first):
            spans = pairwise(first.indptr)
            return [first.indices[a:b].tobytes() + first.data[a:b].tobytes() for a, b in spans]
        return [row.tobytes() for row in first] if _is_numeric(first) else list(first)

    def take(self, ids: Sequence[int]) -> Self:
        """The given rows, in that order."""
        places = np.asarray(ids, np.int64)
        columns = {
            name: column[places] if hasattr(column, "shape") else tuple(column[i] for i in ids)
            for name, column in self.columns.items()
        }
        return replace(self, columns=columns)

    def chunks(self, size: int) -> Iterator[Self]:
        """Consecutive parts of at most `size` rows."""
        for start in range(0, len(self), size):
            yield self if len(self) <= size else self.take(range(len(self))[start : start + size])

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        """The rows of all the parts, in order."""
        first = parts[0]
        if len(parts) == 1:
            return first
        columns = {name: _joined([part.columns[name] for part in parts]) for name in first.columns}
        return replace(first, columns=columns)


def _is_sparse(column: Any) -> bool:
    return hasattr(column, "indptr")


def _is_numeric(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype != object


def _plain(column: Any) -> Any:
    if not (_is_sparse(column) or _is_numeric(column)):
        return list(column)
    arrays = (column.indptr, column.indices, column.data) if _is_sparse(column) else (column,)
    return column.shape, [hashlib.sha256(np.ascontiguousarray(a).data).hexdigest() for a in arrays]


def _joined(parts: Sequence[Any]) -> Any:
    if any(map(_is_sparse, parts)):
        import scipy.sparse

        return scipy.sparse.vstack(list(map(scipy.sparse.csr_array, parts)))
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else tuple(chain(*parts))


@dataclass(frozen=True)
class Corpus:
    """What a preprocessor is fitted on."""

    training: Sequence[Rows]
    """The rows that training sees: the source's and then, if the recipe adapts, the target's."""
    others: Sequence[Rows] = ()
    """The validation rows, then any target. Look their words up, and learn nothing from them."""
    background: Sequence[Rows] = ()
    """The recipe's `data.corpus`: texts from which to learn in place of `training`."""
