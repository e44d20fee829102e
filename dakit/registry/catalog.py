"""The catalog of everything that the installed plugins provide."""

import importlib.util
import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from dakit.registry import hooks
from dakit.registry.code import package_digest, run_file
from dakit.registry.kinds import INTERFACES, STAGE_KINDS, TERM_KINDS, interface, kind_of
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
    code: str = ""
    """The digest of a plugin file as it was loaded."""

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

    @property
    def code_digest(self) -> str:
        """Changes with any source file of the component's plugin."""
        return self.plugin.code or package_digest(
            self.reference.partition(":")[0].partition(".")[0]
        )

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
        if path.suffix != ".py" or not path.is_file():
            raise UserError(f"{path} is not a Python file. --plugin takes FILE.py.")
        plugin = Plugin(path.stem, path.name, "(file)")
        try:
            module, code = run_file(path)
        except (Exception, SystemExit) as error:
            raise UserError(plugin.failure(error)) from error
        found = [
            Entry(kind, kebab_case(name), replace(plugin, code=code), f"{module.__name__}:{name}")
            for name, cls in vars(module).items()
            if (kind := kind_of(cls)) and cls.__module__ == module.__name__ and name[0] != "_"
        ]
        if not found:
            raise UserError(f"{path} defines no component. Subclass dakit.Alignment, say.")
        earlier = f"{module.__name__}:"
        self.entries = [*(e for e in self.entries if not e.reference.startswith(earlier)), *found]
        self.files = list(dict.fromkeys([*self.files, path]))
        return found

    def all(self, *kinds: str) -> list[Entry]:
        """The entries of some kinds; `loss` stands for every kind of term."""
        kinds += TERM_KINDS if "loss" in kinds else ()
        return sorted((e for e in self.entries if e.kind in kinds), key=lambda e: e.name)

    def usable(self, kind: str) -> dict[str, Any]:
        """By name, a new instance of each component of a kind that loads and needs no option."""
        found = {}
        for entry in self.all(kind):
            # A broken plugin affects nothing else, and `plugins list` shows it.
            with suppress(UserError, TypeError):
                found[entry.name] = entry.load()()
        return found

    def ranked(self, kind: str) -> dict[str, Any]:
        """The usable modalities or tasks, the highest priority first."""
        return dict(sorted(self.usable(kind).items(), key=lambda item: -item[1].priority))

    def find(self, kind: str, name: str) -> Entry:
        """The entry called `name` or `package/name`."""
        entries = self.all(*STAGE_KINDS) if kind == "stage" else self.all(kind)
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
