"""The interface of file readers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from dakit.interfaces.component import Component
from dakit.utils.datafile import DataFile

if TYPE_CHECKING:
    from pandas import DataFrame


class Matrix(NamedTuple):
    """Numeric features: an array or a sparse matrix, [rows, width]."""

    values: Any
    labels: Sequence[object] | None = None
    names: tuple[str, ...] = ()
    states_width: bool = False
    """Whether a sparse matrix's width is its file's own, and not just its highest index."""


class Reader(Component, ABC):
    """Turns a file into tables of strings, or into a `Matrix`.

    A format with fixed fields names them `text`, `label`, `aspect`, `start` and `end`. It may add
    a column named by `MENTIONS`, holding the (start, end) of aspects that have no row of their own.
    """

    MENTIONS: ClassVar[str] = "dakit:mentions"
    CHUNK_ROWS: ClassVar[int] = 20_000
    """A format that can be read in pieces gives tables of about this size."""
    suffixes: ClassVar[set[str]] = set()

    @abstractmethod
    def read(self, file: DataFile, names: Collection[str]) -> Iterator["DataFrame | Matrix"]:
        """`names` are the lower-case names of the columns sought, which mark a table's header."""
