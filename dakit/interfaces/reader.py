"""The interface of file readers."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING, ClassVar

from dakit.interfaces.errors import UserError

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class DataFile:
    """A file's name and unpacked content."""

    name: str
    content: bytes

    @property
    def suffixes(self) -> set[str]:
        return set(PurePath(self.name.lower()).suffixes)

    @cached_property
    def text(self) -> str:
        """The content, whether saved as UTF-8, UTF-16 or Windows-1252, with `\\n` line ends."""
        from bs4.dammit import UnicodeDammit

        # In this order, since a statistical guess takes some short UTF-8 for Windows-1252.
        decoded = UnicodeDammit(self.content or b" ", user_encodings=["utf-8", "windows-1252"])
        if not (text := decoded.unicode_markup) or text.isspace():
            raise UserError(f"{self.name} is empty.")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def error(self, line: int, cause: str) -> UserError:
        return UserError(f"{self.name}, line {line}: {cause}")


class Reader(ABC):
    """Turns a file into a table of strings.

    A format with fixed fields names them `text`, `label`, `aspect`, `start` and `end`. It may add
    a column named by `MENTIONS`, holding the (start, end) of aspects that have no row of their own.
    """

    MENTIONS: ClassVar[str] = "dakit:mentions"
    suffixes: ClassVar[set[str]] = set()

    def accepts(self, file: DataFile) -> bool:
        return bool(self.suffixes & file.suffixes)

    @abstractmethod
    def read(self, file: DataFile, text_columns: Collection[str]) -> "DataFrame":
        """`text_columns` holds the lower-case names that mark a table's header row."""
