"""A user's file, as bytes or as text."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from io import TextIOWrapper
from pathlib import Path, PurePath
from typing import IO, Self

from dakit.utils.errors import UserError

MAX_LINE_LENGTH = 20_000_000
MAX_WHOLE_LENGTH = 250_000_000
_START_LENGTH = 2_000_000
_SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class DataFile:
    """A file, unpacked if need be. Its text has `\\n` line ends, however it was saved."""

    name: str
    open: Callable[[], IO[bytes]]
    part: str = ""
    """What followed `#` in the file's name, such as a sheet."""

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(str(path), lambda: path.open("rb"))

    @property
    def suffixes(self) -> list[str]:
        return PurePath(self.name.lower()).suffixes

    def lines(self) -> Iterator[str]:
        """One at a time, with their ends."""
        with self._decoded() as stream:
            for number, line in enumerate(iter(partial(stream.readline, MAX_LINE_LENGTH), ""), 1):
                if len(line) == MAX_LINE_LENGTH:
                    raise self.error(number, f"a line may hold {MAX_LINE_LENGTH:,} characters.")
                yield line

    @cached_property
    def start(self) -> str:
        """Enough of the text to hold its first rows."""
        with self._decoded() as stream:
            return stream.read(_START_LENGTH)

    @cached_property
    def text(self) -> str:
        with self._decoded() as stream:
            text = stream.read(MAX_WHOLE_LENGTH)
        if len(text) == MAX_WHOLE_LENGTH:
            raise UserError(
                f"{self.name}: this format may hold {MAX_WHOLE_LENGTH:,} characters a file. "
                "Use CSV or JSON Lines."
            )
        if not text.strip():
            raise self.empty()
        return text

    def error(self, line: int, cause: str) -> UserError:
        return UserError(f"{self.name}, line {line}: {cause}")

    def empty(self) -> UserError:
        return UserError(f"{self.name} is empty.")

    @cached_property
    def _encoding(self) -> str:
        from bs4.dammit import UnicodeDammit

        # Only a stretch that is not ASCII can tell encodings apart.
        with self.open() as stream:
            blocks = iter(lambda: stream.read(_SAMPLE_BYTES) + stream.readline(_SAMPLE_BYTES), b"")
            sample = next((block for block in blocks if not block.isascii()), b" ")
        # In this order, since a statistical guess takes some short UTF-8 for Windows-1252.
        whole_units = sample + b"\0" * (len(sample) % 2)
        found = UnicodeDammit(whole_units, user_encodings=["utf-8", "windows-1252"])
        return codecs.lookup(found.original_encoding or "utf-8").name

    @contextmanager
    def _decoded(self) -> Iterator[IO[str]]:
        # These two drop the byte-order mark.
        marked = {"utf-8": "utf-8-sig", "utf-16-le": "utf-16", "utf-16-be": "utf-16"}
        try:
            with TextIOWrapper(self.open(), marked.get(self._encoding, self._encoding)) as stream:
                yield stream
        except UnicodeError as error:
            cause = f"this is not {self._encoding} text throughout. Save it as UTF-8."
            raise UserError(f"{self.name}: {cause}") from error
