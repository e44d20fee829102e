"""Chooses each file's reader."""

import logging
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath

from pandas import DataFrame

from dakit.data import folders
from dakit.data.items import SUFFIXES
from dakit.interfaces.reader import Matrix, Reader
from dakit.registry.catalog import catalog
from dakit.utils.datafile import DataFile
from dakit.utils.errors import UserError, suggest

log = logging.getLogger(__name__)


class Readers:
    """The installed readers, with the columns sought and the format that the user named."""

    def __init__(self, names: list[str], format: str | None) -> None:
        self.names, self.format = names, format

    @cached_property
    def installed(self) -> dict[str, Reader]:
        readers = {}
        for entry in catalog().all("reader"):
            try:
                readers[entry.full_name if entry.name in readers else entry.name] = entry.load()()
            except UserError as error:
                log.warning("%s", error)
        return readers

    @cached_property
    def by_suffix(self) -> dict[str, Reader]:
        return {s: reader for reader in reversed(self.installed.values()) for s in reader.suffixes}

    def knows(self, path: PurePath) -> bool:
        known = self.by_suffix.keys() | {".zip"}
        has_reader = self.format or any(suffix.lower() in known for suffix in path.suffixes)
        return bool(has_reader) and not folders.is_about(path.name)

    def read(self, file: DataFile) -> Iterator[DataFrame | Matrix]:
        return self._find(file).read(file, self.names)

    def _find(self, file: DataFile) -> Reader:
        if self.format:
            ending = "." + self.format.lower().lstrip(".")
            if reader := self.installed.get(self.format) or self.by_suffix.get(ending):
                return reader
            known = {*self.installed, *SUFFIXES, *(suffix[1:] for suffix in self.by_suffix)}
            raise UserError(f"No format is called {self.format!r}; {suggest(self.format, known)}")
        for suffix in reversed(file.suffixes):
            if suffix in self.by_suffix:
                return self.by_suffix[suffix]
        raise UserError(
            f"{file.name}: no reader knows this file. Name its format with --format, or use one of "
            f"these endings: {' '.join(sorted(self.by_suffix))}"
        )
