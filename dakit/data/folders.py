"""What a folder holds, and the splits that its names stand for."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from dakit.utils.errors import UserError

log = logging.getLogger(__name__)

SPLIT_WORDS = {
    "train": {"train", "training"},
    "dev": {"dev", "development", "val", "valid", "validation"},
    "test": {"test", "testing"},
}
_HIDDEN = re.compile(r"\.|~\$|__MACOSX$|_SUCCESS$|desktop\.ini$|Thumbs\.db$", re.IGNORECASE)
_NAMES_SHOWN = 5


def is_hidden(name: str) -> bool:
    """Whether a file or folder is one that systems and tools keep for themselves."""
    return bool(_HIDDEN.match(name))


def is_about(name: str) -> bool:
    """Whether a file describes a data set, and is no part of it."""
    return bool({"readme", "license", "licence"} & _words(name)) and not splits_in(name)


def walk(folder: Path, prefix: str = "", above: tuple[Path, ...] = ()) -> Iterator[PurePosixPath]:
    """Every file at any depth, in order of name. A hidden folder is listed, and not entered."""
    if (real := folder.resolve()) in above:
        # A link back to a folder whose files are being listed already.
        return
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    for entry in entries:
        if entry.is_dir() and not is_hidden(entry.name):
            yield from walk(Path(entry), f"{prefix}{entry.name}/", (*above, real))
        else:
            yield PurePosixPath(prefix + entry.name)


def splits_in(name: str) -> list[str]:
    """The splits that a file's or folder's name mentions."""
    return [split for split, words in SPLIT_WORDS.items() if words & _words(name)]


def split_of(name: str, place: str) -> str | None:
    if len(splits := splits_in(name)) > 1:
        raise UserError(f"{place}: is this {' or '.join(splits)}? Rename it.")
    return splits[0] if splits else None


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)}


def say_unread(
    data: object, names: Iterable[object], why: str, level: int = logging.WARNING
) -> None:
    if listed := list(dict.fromkeys(map(str, names))):
        more = len(listed) - _NAMES_SHOWN
        shown = ", ".join(listed[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
        log.log(level, "%s: not read, %s: %s.", data, why, shown)
