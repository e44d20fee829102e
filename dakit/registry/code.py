"""Digests of plugins' source, so that no result outlives the code that gave it."""

import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from dakit.utils.digest import digest, file_digest


@cache
def package_digest(name: str) -> str:
    """The digest of a top-level module, or of all the Python files of a package."""
    spec = find_spec(name)
    assert spec is not None
    folders = map(Path, spec.submodule_search_locations or ())
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    return digest(list(map(file_digest, files or [Path(spec.origin or "")])))


def run_file(path: Path) -> tuple[ModuleType, str]:
    """A file as a module, and the digest of its source and of the modules beside it that it uses.

    It is compiled anew, since Python's cache misses an edit within a second that keeps the size.
    """
    source, name = path.read_bytes(), f"dakit_file_{path.stem}"
    module = sys.modules.get(name)
    if module is None or module.__dict__.get("__source__") != (path, source):
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        exec(compile(source, path, "exec"), module.__dict__)
        module.__dict__["__source__"] = path, source
    return module, digest([source.hex(), *map(file_digest, _neighbours(module, path.parent))])


def _neighbours(module: ModuleType, folder: Path) -> list[Path]:
    names = {
        value.__name__ if isinstance(value, ModuleType) else str(getattr(value, "__module__", ""))
        for value in vars(module).values()
    }
    packages = [folder / name.partition(".")[0] for name in sorted(names) if name.strip(".")]
    files = [file for each in packages for file in (each.with_suffix(".py"), *each.rglob("*.py"))]
    return sorted(set(filter(Path.is_file, files)))
