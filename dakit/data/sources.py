"""Finds the files of DATA, and has each read by its reader."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple

from pandas import DataFrame

from dakit.data import folders
from dakit.data.columns import Columns
from dakit.data.formats import Readers
from dakit.data.items import DOCUMENTS, IMAGES, SUFFIXES, Items
from dakit.data.named import NamedSet
from dakit.data.unpack import unpack
from dakit.interfaces.reader import Matrix
from dakit.registry.catalog import catalog
from dakit.utils.datafile import DataFile
from dakit.utils.errors import UserError

_MIN_DOCUMENTS = 3
"""Fewer text files than this in a folder without classes hold one text a line."""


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
    """`roles` are the columns that mark a header.

    `format` overrules the files' endings: a reader's name, an ending, `images` or `text-files`.
    """
    path, part, named = Path(data), "", None
    if not path.exists() and Path(data.rpartition("#")[0]).is_file():
        name, _, part = data.rpartition("#")
        path = Path(name)
    if not path.exists():
        named = _named_set(data)
        columns = Columns(**named.columns or {}) + columns
    readers = Readers([name for role in roles for name in columns.names(role)], format)
    if named:
        paths = named.paths()
        files = [file for each in paths for file in unpack(each)]
        return Opened(_pieces(paths[0].parent, files, readers), columns, named.score_on, paths)
    pieces, paths = _folder(path, readers) if path.is_dir() else _file(path, part, readers)
    return Opened(pieces, columns, None, [path, *paths])


def _named_set(name: str) -> NamedSet:
    try:
        return NamedSet.of(catalog().find("data set", name))
    except UserError as error:
        if PurePath(name).suffix or len(PurePath(name).parts) > 1:
            raise UserError(f"There is no file or folder {name}.") from error
        raise UserError(f"There is no file or folder {name}, and {error}") from error


def _file(path: Path, part: str, readers: Readers) -> tuple[Iterator[Piece], list[Path]]:
    files = unpack(path, part)
    if len(files) == 1 and readers.format not in SUFFIXES:
        return _pieces(path, files, readers), []
    members = {
        PurePosixPath(file.name.removeprefix(f"{path}/")): file
        for file in sorted(files, key=lambda file: file.name)
    }
    items = _items(path, list(members), members.__getitem__, readers)
    if items is None:
        return _pieces(path, files, readers), []
    if items.form == IMAGES:
        raise UserError(f"{path}: images are read from a folder. Give one, unpacked.")
    return _item_pieces(items, members.__getitem__, path.parent), []


def _folder(folder: Path, readers: Readers) -> tuple[Iterator[Piece], list[Path]]:
    def file(path: PurePosixPath) -> DataFile:
        return DataFile.at(folder / path)

    found = list(folders.walk(folder))
    hidden = [path for path in found if folders.is_hidden(path.name)]
    folders.say_unread(folder, hidden, "since they are hidden", logging.INFO)
    paths = [path for path in found if not folders.is_hidden(path.name)]
    if items := _items(folder, paths, file, readers):
        return _item_pieces(items, file, folder), [folder / item.path for item in items.items]
    if any(len(path.parts) == 1 and readers.knows(path) for path in paths):
        inner = [f"{path.parts[0]}/" for path in paths if len(path.parts) > 1]
        folders.say_unread(folder, inner, "unless a table names their files")
        paths = [path for path in paths if len(path.parts) == 1]
    read = [folder / path for path in paths]
    return _pieces(folder, [each for path in read for each in unpack(path)], readers), read


def _items(
    data: Path,
    paths: list[PurePosixPath],
    file: Callable[[PurePosixPath], DataFile],
    readers: Readers,
) -> Items | None:
    """The folder's files as rows, unless they are tables or hold one text a line."""
    if readers.format and readers.format not in SUFFIXES:
        return None
    items = Items.among(str(data), paths, readers.format)
    if not readers.format:
        names = [item.path for item in items.items]
        tables = [
            p for p in paths if p.suffix.lower() not in SUFFIXES[DOCUMENTS] and readers.knows(p)
        ]
        if len(items.classes) > 1:
            are_rows = len(names) > 3 * len(tables) and not any(
                len(path.parts) == 1 and folders.splits_in(path.name) for path in tables
            )
        elif items.form == IMAGES:
            are_rows = bool(names) and not tables
        else:
            are_rows = not tables and _are_documents(items, file, readers)
        if not are_rows:
            return None
    items.describe(paths)
    return items


def _are_documents(
    items: Items, file: Callable[[PurePosixPath], DataFile], readers: Readers
) -> bool:
    """Text files without classes are documents if there are several, and none marks a format."""
    paths = [item.path for item in items.items]
    named = sum(bool(folders.splits_in(path.name)) for path in paths)
    few = len(paths) < _MIN_DOCUMENTS * len({item.split for item in items.items})
    if few or 2 * named >= len(paths):
        return False
    first = replace(file(paths[0]), quiet=True)
    if not first.start.strip() or not readers.knows(paths[0]):
        return True
    content = next(readers.read(first))
    return isinstance(content, DataFrame) and list(content.columns) == ["text"]


def _item_pieces(
    items: Items, file: Callable[[PurePosixPath], DataFile], folder: Path
) -> Iterator[Piece]:
    return (Piece(items.data, split, table, folder) for split, table in items.tables(file))


def _pieces(data: Path, files: list[DataFile], readers: Readers) -> Iterator[Piece]:
    """`data` is the file itself, or the folder or archive that holds the files."""
    if not (with_splits := _with_splits(data, files)):
        raise UserError(f"{data} holds no data file.")
    return (
        Piece(file.name, split, content, next(filter(Path.is_dir, Path(file.name).parents)))
        for file, split in with_splits
        for content in readers.read(file)
    )


def _with_splits(data: Path, files: list[DataFile]) -> list[tuple[DataFile, str]]:
    """Where some files or their folders are named after a split, only those are read."""
    if len(files) == 1:
        return [(files[0], "train")]
    paths = [PurePath(os.path.relpath(file.name, data)) for file in files]
    stems, unread, kept = set(paths), defaultdict(list), []
    for file, path in zip(files, paths, strict=True):
        if folders.is_about(path.name):
            unread["since they describe the data"].append(path)
        elif path.suffix and path.with_suffix("") in stems:
            # Such as a backup, or PyABSA's `test.txt.inference` beside `test.txt`.
            unread["since they are named after another file"].append(path)
        else:
            splits = (folders.split_of(name, file.name) for name in (path.name, path.parent.name))
            kept.append((file, path, next(filter(None, splits), None)))
    if any(split for _, _, split in kept):
        why = "since their names have none of train, dev and test"
        unread[why] = [path for _, path, split in kept if not split]
        kept = [(file, path, split) for file, path, split in kept if split]
    for why, names in unread.items():
        folders.say_unread(data, names, why)
    pairs = [(file, split or "train") for file, _, split in kept]
    return sorted(pairs, key=lambda pair: list(folders.SPLIT_WORDS).index(pair[1]))
