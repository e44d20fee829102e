"""Reads DATA: a file, a folder of split files, or the name of a public set."""

import logging
import re
from pathlib import Path, PurePath

from dakit.data.columns import Columns
from dakit.data.domain import Domain
from dakit.data.named import NamedSet
from dakit.data.tables import Table, to_domain
from dakit.data.unpack import unpack
from dakit.interfaces.errors import UserError
from dakit.interfaces.reader import DataFile, Reader
from dakit.interfaces.rows import Kind
from dakit.registry.catalog import catalog

log = logging.getLogger(__name__)

_SPLIT_WORDS = {
    "train": {"train", "training"},
    "dev": {"dev", "development", "val", "valid", "validation"},
    "test": {"test", "testing"},
}


def load_domain(data: str, columns: Columns | None = None, kind: Kind | None = None) -> Domain:
    columns = columns or Columns()
    path = Path(data)
    if path.is_dir():
        paths = sorted(p for p in path.iterdir() if p.is_file() and not p.name.startswith("."))
    elif path.exists():
        paths = [path]
    else:
        named = _named_set(data)
        paths, columns = named.paths(), Columns(**named.columns or {}) + columns
    files = [file for path in paths for file in unpack(path)]
    tables = [
        Table(file.name, split, _reader_for(file).read(file, columns.names("text")))
        for file, split in _with_splits(files)
    ]
    if not tables:
        raise UserError(f"{data} holds no data file.")
    return to_domain(data, tables, columns, kind)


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
    for reader in readers:
        if reader.accepts(file):
            return reader
    known = " ".join(sorted({suffix for reader in readers for suffix in reader.suffixes}))
    raise UserError(f"{file.name}: no reader knows this file. Use one of these endings: {known}")
