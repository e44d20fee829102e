"""Results that are slow to compute, kept on disk under a digest of all that shaped them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from platformdirs import user_cache_path

from dakit.utils.digest import digest
from dakit.utils.files import replacing

Arrays = dict[str, NDArray[Any]]


def cache_folder() -> Path:
    return Path(os.environ.get("DAKIT_CACHE") or user_cache_path("dakit"))


def cached_arrays(name: str, key: object, compute: Callable[[], Arrays]) -> Arrays:
    """`compute()`, once for each `key`, even across processes. `key` is plain data."""
    path = cache_folder() / name / f"{digest(key)}.npz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            arrays: dict[str, Any] = compute()
            with replacing(path) as draft, draft.open("wb") as file:
                np.savez(file, **arrays)
    with np.load(path) as saved:
        return dict(saved)
