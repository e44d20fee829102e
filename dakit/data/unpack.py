"""Opens plain, gzipped and zipped files."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from dakit.data.folders import is_hidden
from dakit.utils.datafile import DataFile
from dakit.utils.errors import UserError

MAX_UNPACKED_BYTES = 1 << 30
# These formats are zip archives themselves.
_ZIPPED = {".xlsx", ".npz"}


def unpack(path: Path, part: str = "") -> list[DataFile]:
    """The file itself, or what it holds. Archives are checked whole before anything is read."""
    if not path.is_file():
        raise UserError(f"{path} is a pipe or a broken link. Save the data to a file first.")
    files = [DataFile.at(path)]
    with _unpacking(path):
        match path.suffix.lower():
            case ".gz":
                opener: Any = partial(gzip.open, path)
                files = [DataFile(str(path.with_suffix("")), opener)]
                _check_stream(files[0])
            case ".zip":
                names = [name for name in _member_names(files[0]) if _is_data(name)]
                files = [DataFile(f"{path}/{n}", partial(_open_member, path, n)) for n in names]
                for file in files:
                    _check_stream(file)
        for file in files:
            if _ZIPPED.intersection(file.suffixes[-1:]) or _is_zip(file):
                _member_names(file)
    return [replace(file, part=part) for file in files]


@contextmanager
def _unpacking(path: Path) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{path}: this archive cannot be unpacked ({error}).") from error


def _is_zip(file: DataFile) -> bool:
    with file.open() as stream:
        return stream.read(4) == b"PK\3\4"


def _is_data(name: str) -> bool:
    return not name.endswith("/") and not any(map(is_hidden, PurePosixPath(name).parts))


def _member_names(file: DataFile) -> list[str]:
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), file)
        return archive.namelist()


def _open_member(path: Path, name: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(name)


def _check_stream(file: DataFile) -> None:
    with file.open() as stream:
        while stream.read(1 << 22):
            _check_size(stream.tell(), file)


def _check_size(size: int, file: DataFile) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UserError(
            f"{file.name} unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB. Unpack or split it."
        )
