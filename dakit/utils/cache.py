"""Results that are slow to compute, kept under a digest of all that shaped them."""

import hashlib
import io
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from platformdirs import user_cache_path

from dakit.utils.digest import digest
from dakit.utils.files import replacing

Arrays = dict[str, NDArray[Any]]

_CHECKSUM_BYTES = 32
_SECONDS_TO_WAIT_FOR_A_WRITER = 60


def cache_folder() -> Path:
    return Path(os.environ.get("DAKIT_CACHE") or user_cache_path("dakit"))


def cached_arrays(name: str, key: object, compute: Callable[[], Arrays]) -> Arrays:
    """`compute()`, once for each `key`, even across processes. `key` is plain data.

    A damaged file is computed again.
    """
    path = cache_folder() / name / f"{digest(key)}.arrays"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not (path.exists() and (content := _verified(path.read_bytes()))):
            arrays: dict[str, Any] = compute()
            np.savez(buffer := io.BytesIO(), **arrays)
            with replacing(path) as draft:
                draft.write_bytes(_with_checksum(content := buffer.getvalue()))
    with np.load(io.BytesIO(content)) as saved:
        return dict(saved)


class RowCache:
    """A result for each row, as bytes, under a digest of the row's content.

    Memory holds the first `capacity` bytes: since epochs cycle through the rows, evicting some for
    others would gain nothing. With a `path`, a file that processes can share holds them all.
    Deep copies share the cache, and a pickle holds none of its results.
    """

    def __init__(self, capacity: int, path: Path | None = None) -> None:
        self.capacity, self.path = capacity, path
        self._memory: dict[bytes, bytes] = {}
        self._size = 0

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.capacity,)

    def results(
        self, contents: Iterable[bytes], compute: Callable[[list[int]], Iterable[bytes]]
    ) -> list[bytes]:
        """Each row's result. `compute` gets the numbers of the new rows, without duplicates."""
        keys = [hashlib.sha256(content).digest() for content in contents]
        found = {key: self._memory[key] for key in keys if key in self._memory}
        found |= self._read([key for key in keys if key not in found])
        if new := {key: row for row, key in enumerate(keys) if key not in found}:
            computed = dict(zip(new, compute(list(new.values())), strict=True))
            self._write(computed)
            found |= computed
        for key, result in found.items():
            if key not in self._memory and self._size + len(result) <= self.capacity:
                self._memory[key] = result
                self._size += len(result)
        return [found[key] for key in keys]

    def _read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found = {}
        if self.path and keys:
            with _skipped_if_unusable(self.path), _database(self.path) as database:
                for key in keys:
                    query = "SELECT CAST(result AS BLOB) FROM results WHERE key = ?"
                    for (stored,) in database.execute(query, [key]):
                        if result := _verified(stored or b"", key):
                            found[key] = result
        return found

    def _write(self, results: dict[bytes, bytes]) -> None:
        if self.path:
            with _skipped_if_unusable(self.path), _database(self.path) as database:
                entries = [(key, _with_checksum(result, key)) for key, result in results.items()]
                database.executemany("REPLACE INTO results VALUES (?, ?)", entries)


@contextmanager
def _database(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction. A connection that stayed open could cross a thread or a fork."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, _SECONDS_TO_WAIT_FOR_A_WRITER)) as database, database:
        # The checksums catch what a power cut would damage.
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, result BLOB)")
        yield database


@contextmanager
def _skipped_if_unusable(path: Path) -> Iterator[None]:
    """A damaged file is deleted, and a full or read-only disk costs only time."""
    with suppress(OSError):
        try:
            yield
        # SQLite's message on a damaged schema quotes the schema's bytes.
        except (sqlite3.Error, UnicodeDecodeError):
            path.unlink()


def _with_checksum(content: bytes, key: bytes = b"") -> bytes:
    return content + hashlib.sha256(key + content).digest()


def _verified(stored: bytes, key: bytes = b"") -> bytes | None:
    content = stored[:-_CHECKSUM_BYTES]
    return content if _with_checksum(content, key) == stored else None
