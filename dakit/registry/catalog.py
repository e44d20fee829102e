"""The catalog of everything that the installed plugins provide."""

import importlib.util
import inspect
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from dakit.registry import hooks
from dakit.registry.kinds import INTERFACES, TERM_KINDS, interface, kind_of
from dakit.utils.errors import UserError, suggest

_FOLDER_HOOKS = {
    "dakit_recipes": ("recipe", "*.yaml"),
    "dakit_datasets": ("data set", "*.yaml"),
    "dakit_papers": ("paper", "*/"),
}


@dataclass(frozen=True)
class Plugin:
    name: str
    package: str
    version: str

    def failure(self, error: BaseException) -> str:
        cause = f"{type(error).__name__}: {error}"
        return f"plugin {self.name} of {self.package} {self.version} failed to load ({cause})"


@dataclass(frozen=True)
class Entry:
    """A component, recipe, data set or paper that a plugin provides."""

    kind: str
    name: str
    plugin: Plugin
    reference: str
    """`module:Class` for a component, else a path."""

    @property
    def full_name(self) -> str:
        return f"{self.plugin.package}/{self.name}"

    @property
    def path(self) -> Path:
        return Path(self.reference)

    def load(self) -> Any:
        """Import the component's class."""
        module, _, name = self.reference.partition(":")
        try:
            cls = getattr(import_module(module), name)
            if not issubclass(cls, interface(self.kind)):
                raise TypeError(f"{name} is not a dakit.{INTERFACES[self.kind]}")
            if inspect.isabstract(cls):
                raise TypeError(f"{name} lacks {', '.join(sorted(cls.__abstractmethods__))}")
        except (Exception, SystemExit) as error:
            raise UserError(f"{self.name} is unusable: {self.plugin.failure(error)}") from error
        return cls


class Catalog:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.failures: dict[Plugin, str] = {}
        self.files: list[Path] = []
        """The files given to `add_file`, which worker processes must load too."""

    def add_installed(self) -> None:
        """Load entry points one at a time, so that a broken one stops nothing else."""
        for point in entry_points(group="dakit"):
            assert point.dist is not None
            plugin = Plugin(point.name, *_identity(point.dist))
            try:
                self.entries += list(_provided_by(point.load(), plugin))
            except (Exception, SystemExit) as error:
                self.failures[plugin] = plugin.failure(error)

    def add_file(self, path: Path) -> list[Entry]:
        """Register each component class of a Python file under its name in kebab case."""
        path = path.resolve()
        plugin = Plugin(path.stem, path.name, "(file)")
        if path not in self.files:
            module = _import_file(path, plugin)
            found = [
                Entry(kind, kebab_case(name), plugin, f"{module.__name__}:{name}")
                for name, cls in vars(module).items()
                if (kind := kind_of(cls)) and cls.__module__ == module.__name__ and name[0] != "_"
            ]
            if not found:
                raise UserError(f"{path} defines no component. Subclass dakit.Alignment, say.")
            self.entries += found
            self.files.append(path)
        return [entry for entry in self.entries if entry.plugin == plugin]

    def all(self, *kinds: str) -> list[Entry]:
        """The entries of some kinds; `loss` stands for every kind of term."""
        kinds += TERM_KINDS if "loss" in kinds else ()
        return sorted((e for e in self.entries if e.kind in kinds), key=lambda e: e.name)

    def find(self, kind: str, name: str) -> Entry:
        """The entry called `name` or `package/name`."""
        entries = self.all(kind)
        match [entry for entry in entries if name in (entry.name, entry.full_name)]:
            case [entry]:
                return entry
            case []:
                hint = suggest(name, {entry.name for entry in entries})
                causes = "".join(f" Note: {failure}." for failure in self.failures.values())
                raise UserError(f"no {kind} is called {name!r}; {hint}{causes}")
            case rivals:
                names = " or ".join(entry.full_name for entry in rivals)
                raise UserError(f"several plugins provide the {kind} {name!r}; write {names}")


@cache
def catalog() -> Catalog:
    """This process's catalog."""
    installed = Catalog()
    installed.add_installed()
    return installed


def kebab_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_", "-", name).lower()


@cache
def _identity(distribution: Any) -> tuple[str, str]:
    metadata = distribution.metadata
    return metadata["Name"], metadata["Version"]


def _provided_by(module: ModuleType, plugin: Plugin) -> Iterator[Entry]:
    if (wanted := getattr(module, "DAKIT_API", hooks.API_VERSION)) != hooks.API_VERSION:
        raise ImportError(f"it needs plugin API {wanted}, and this dakit has {hooks.API_VERSION}")
    manager = pluggy.PluginManager("dakit")
    manager.add_hookspecs(hooks)
    manager.register(module)
    manager.check_pending()
    for components in manager.hook.dakit_components():
        for kind, references in components.items():
            if kind not in INTERFACES:
                raise ValueError(f"{kind!r} is no kind of component; {suggest(kind, INTERFACES)}")
            for name, reference in references.items():
                absolute = importlib.util.resolve_name(reference, module.__package__)
                yield Entry(kind, name, plugin, absolute)
    for hook, (kind, pattern) in _FOLDER_HOOKS.items():
        for folder in getattr(manager.hook, hook)():
            for path in folder.glob(pattern):
                yield Entry(kind, path.stem, plugin, str(path))
    for kind in ("defaults", "scaffold"):
        for path in getattr(manager.hook, f"dakit_{kind}")():
            yield Entry(kind, kind, plugin, str(path))


def _import_file(path: Path, plugin: Plugin) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"dakit_file_{path.stem}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise UserError(f"{path} is not a Python file. --plugin takes FILE.py.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise UserError(plugin.failure(error)) from error
    return module
