"""Finds the files of DATA, and has each read by its reader."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path, PurePath
from typing import NamedTuple

from pandas import DataFrame

from dakit.data.columns import Columns
from dakit.data.named import NamedSet
from dakit.data.unpack import unpack
from dakit.interfaces.reader import Matrix, Reader
from dakit.registry.catalog import catalog
from dakit.utils.datafile import DataFile
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)

_SPLIT_WORDS = {
    "train": {"train", "training"},
    "dev": {"dev", "development", "val", "valid", "validation"},
    "test": {"test", "testing"},
}


class Piece(NamedTuple):
    """Some or all rows of one file."""

    file: str
    split: str
    content: DataFrame | Matrix
    folder: Path
    """Where the paths in its cells start from."""


class Opened(NamedTuple):
    pieces: Iterator[Piece]
    columns: Columns
    """The given names, after those that a public set declares."""
    scored_split: str | None
    paths: Sequence[Path] = ()
    """Every file and folder that is read."""


def open_data(
    data: str, columns: Columns, roles: Sequence[str], format: str | None = None
) -> Opened:
    """`roles` are the columns that mark a header. `format` names the reader for every file."""
    path, part, scored_split = Path(data), "", None
    if not path.exists() and Path(data.rpartition("#")[0]).is_file():
        name, _, part = data.rpartition("#")
        path = Path(name)
    if path.is_dir():
        paths = sorted(
            p for p in path.iterdir() if p.is_file() and not p.name.startswith((".", "~$"))
        )
    elif path.exists():
        paths = [path]
    else:
        named = _named_set(data)
        paths, scored_split = named.paths(), named.score_on
        columns = Columns(**named.columns or {}) + columns
    files = _with_splits([file for path in paths for file in unpack(path, part)])
    if not files:
        raise UserError(f"{data} holds no data file.")
    names = [name for role in roles for name in columns.names(role)]
    tables = (
        Piece(file.name, split, content, path if path.is_dir() else path.parent)
        for file, split in files
        for content in _reader_for(file).read(file, names)
    )
    return Opened(tables, columns, scored_split, [path, *paths] if path.is_dir() else paths)


def _named_set(name: str) -> NamedSet:
    try:
        return NamedSet.of(catalog().find("data set", name))
    except UserError as error:
        if PurePath(name).suffix or len(PurePath(name).parts) > 1:
            raise UserError(f"There is no file or folder {name}.") from error
        raise UserError(f"There is no file or folder {name}, and {error}") from error


def _with_splits(files: list[DataFile]) -> list[tuple[DataFile, str]]:
    """Where some files are named after a split, only those are read."""
    if len(files) == 1:
        return [(files[0], "train")]
    files = [file for file in files if not _words(file) & {"readme", "license", "licence"}]
    named = []
    for file in files:
        match [split for split, words in _SPLIT_WORDS.items() if words & _words(file)]:
            case [split]:
                named.append((file, split))
            case [_, _, *_] as splits:
                raise UserError(f"{file.name}: is this {' or '.join(splits)}? Rename it.")
    if not named:
        return [(file, "train") for file in files]
    for name in sorted({file.name for file in files} - {file.name for file, _ in named}):
        log.warning("%s is not read: its name has none of train, dev and test.", name)
    return sorted(named, key=lambda pair: list(_SPLIT_WORDS).index(pair[1]))


def _words(file: DataFile) -> set[str]:
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", PurePath(file.name).name)}


def _reader_for(file: DataFile) -> Reader:
    readers: list[Reader] = []
    for entry in catalog().all("reader"):
        try:
            readers.append(entry.load()())
        except UserError as error:
            log.warning("%s", error)
    for suffix, reader in product(reversed(file.suffixes), readers):
        if suffix in reader.suffixes:
            return reader
    known = " ".join(sorted({suffix for reader in readers for suffix in reader.suffixes}))
    raise UserError(f"{file.name}: no reader knows this file. Use one of these endings: {known}")
