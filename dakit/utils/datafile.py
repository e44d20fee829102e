"""A user's file, as bytes or as text."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from io import TextIOWrapper
from pathlib import Path, PurePath
from typing import IO, Self

from dakit.utils.errors import UserError

log = logging.getLogger(__name__)

MAX_LINE_LENGTH = 20_000_000
MAX_WHOLE_LENGTH = 250_000_000
_START_LENGTH = 2_000_000
_DETECTED_BYTES = 1 << 24


@dataclass(frozen=True)
class DataFile:
    """A file, unpacked if need be. Its text has `\\n` line ends, however it was saved."""

    name: str
    open: Callable[[], IO[bytes]]
    part: str = ""
    """What followed `#` in the file's name, such as a sheet."""
    stated_encoding: str = ""
    """The encoding, where the format declares one."""
    quiet: bool = False
    """True for one of many files, whose reader names their encodings together."""

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(str(path), lambda: path.open("rb"))

    @property
    def suffixes(self) -> list[str]:
        return PurePath(self.name.lower()).suffixes

    def lines(self, keep_other_ends: bool = False) -> Iterator[str]:
        """One at a time, with their ends.

        With `keep_other_ends`, only ends like the first line's become `\\n`, so that a lone
        carriage return in a quoted cell stays one.
        """
        end = ""
        with self._decoded("" if keep_other_ends else None) as stream:
            for number, line in enumerate(iter(partial(stream.readline, MAX_LINE_LENGTH), ""), 1):
                if len(line) == MAX_LINE_LENGTH:
                    raise self.error(number, f"a line may hold {MAX_LINE_LENGTH:,} characters.")
                end = end or line[len(line.rstrip("\r\n")) :]
                yield line.replace(end, "\n") if "\r" in end else line

    @cached_property
    def start(self) -> str:
        """Enough of the text to hold its first rows."""
        with self._decoded() as stream:
            return stream.read(_START_LENGTH)

    @cached_property
    def text(self) -> str:
        if not (text := self.read()).strip():
            raise self.empty()
        return text

    def read(self) -> str:
        """The whole text, which unlike `text` may be empty."""
        with self._decoded() as stream:
            text = stream.read(MAX_WHOLE_LENGTH)
        if len(text) == MAX_WHOLE_LENGTH:
            raise UserError(
                f"{self.name}: this format may hold {MAX_WHOLE_LENGTH:,} characters a file. "
                "Use CSV or JSON Lines."
            )
        return text

    def error(self, line: int, cause: str) -> UserError:
        return UserError(f"{self.name}, line {line}: {cause}")

    def empty(self) -> UserError:
        return UserError(f"{self.name} is empty.")

    @cached_property
    def encoding(self) -> str:
        """The name of the codec that reads it."""
        found = self.stated_encoding or self._detect_encoding()
        if not (self.quiet or found.startswith("utf-8")):
            log.warning("%s is read as %s. If that is wrong, save it as UTF-8.", self.name, found)
        return found

    def _detect_encoding(self) -> str:
        import chardet

        with self.open() as stream:
            found = chardet.detect(
                stream.read(_DETECTED_BYTES),
                max_bytes=_DETECTED_BYTES,
                encoding_era=chardet.EncodingEra.MODERN_WEB,
                prefer_superset=False,
                compat_names=False,
                # Plain ASCII can pass for these.
                exclude_encodings=["utf-7", "hz"],
            )
        return "utf-8" if (name := found["encoding"]) in (None, "ascii") else str(name)

    @contextmanager
    def _decoded(self, newline: str | None = None) -> Iterator[IO[str]]:
        try:
            with TextIOWrapper(self.open(), self.encoding, newline=newline) as stream:
                yield stream
        except UnicodeError as error:
            cause = f"this is not {self.encoding} text throughout. Save it as UTF-8."
            raise UserError(f"{self.name}: {cause}") from error
