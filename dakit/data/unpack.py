"""Opens plain, gzipped and zipped files."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from io import BufferedIOBase, BytesIO
from pathlib import Path, PurePosixPath
from typing import IO

from dakit.interfaces.errors import UserError
from dakit.interfaces.reader import DataFile

MAX_UNPACKED_BYTES = 1 << 30


def unpack(path: Path) -> Iterator[DataFile]:
    """The file itself, or what it holds."""
    try:
        match path.suffix.lower():
            case ".gz":
                with gzip.open(path) as stream:
                    yield DataFile(str(path.with_suffix("")), _read(stream, path))
            case ".zip":
                yield from _members(path)
            case _:
                yield DataFile(str(path), path.read_bytes())
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{path}: this archive cannot be unpacked ({error}).") from error


def _members(path: Path) -> Iterator[DataFile]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise _too_large(path)
        for member in archive.infolist():
            parts = PurePosixPath(member.filename).parts
            if not member.is_dir() and not any(p.startswith((".", "__MACOSX")) for p in parts):
                yield DataFile(f"{path}/{member.filename}", archive.read(member))


def _read(stream: IO[bytes] | BufferedIOBase, path: Path) -> bytes:
    content = BytesIO()
    while block := stream.read(1 << 24):
        if content.tell() + len(block) > MAX_UNPACKED_BYTES:
            raise _too_large(path)
        content.write(block)
    return content.getvalue()


def _too_large(path: Path) -> UserError:
    return UserError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB. Unpack it yourself.")
