"""Copies functions, and all that they use of their packages, into one module.

So an export prepares rows with the very code that `predict` runs, and needs neither installed.
"""

import ast
import re
import symtable
import sys
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import dakit
from dakit.utils.errors import UserError

_PUBLIC_NAME = re.compile(r"\bdakit\.(\w+)")


@dataclass(frozen=True)
class Standalone:
    source: str
    modules: Sequence[str]
    """The top-level modules that it imports, besides the standard library's."""


def standalone(roots: Sequence[Any], docstring: str) -> Standalone:
    """`roots` are top-level functions and classes. Each keeps its name."""
    copier = _Copier({"dakit", *(root.__module__.partition(".")[0] for root in roots)})
    for root in roots:
        copier.copy(root.__module__, root.__name__)
    imports = "\n".join(sorted(set(copier.imports.values()), key=lambda line: line[0] == "f"))
    source = "\n\n\n".join([f'"""{docstring}"""\n\n{imports}', *copier.definitions]) + "\n"
    modules = {line.split()[1].partition(".")[0] for line in copier.imports.values()}
    return Standalone(source, sorted(modules - sys.stdlib_module_names))


class _Copier:
    def __init__(self, packages: set[str]) -> None:
        self.packages = packages
        self.imports: dict[tuple[str, str], str] = {}
        self.definitions: dict[str, None] = {}
        """Each comes after those that it uses."""
        self._meanings: dict[str, object] = {}
        self._seen: set[tuple[str, str]] = set()

    def copy(self, module: str, name: str) -> None:
        """Add whatever binds a name at the top of a module; for a built-in name, nothing."""
        namespace = vars(sys.modules[module])
        text, bindings = _parsed(Path(namespace["__file__"]).read_text("utf-8"))
        if (module, name) in self._seen or name not in bindings:
            return
        self._seen.add((module, name))
        value, statement = namespace[name], bindings[name]
        if (other := self._meanings.setdefault(name, value)) is not value and other != value:
            raise UserError(f"Two parts' export scripts each have their own {name}. Rename one.")
        if isinstance(statement, ast.Import | ast.ImportFrom):
            self._follow(module, name, statement)
            return
        first = min(each.lineno for each in [statement, *getattr(statement, "decorator_list", ())])
        source = "\n".join(text[first - 1 : statement.end_lineno])
        for public in _PUBLIC_NAME.findall(ast.unparse(statement)):
            self._copy_from("dakit", public)
        for used in _global_names(symtable.symtable(source, module, "exec")):
            if namespace.get(used) is not dakit:
                self.copy(module, used)
        self.definitions[_PUBLIC_NAME.sub(r"\1", source)] = None

    def _follow(self, module: str, name: str, statement: ast.Import | ast.ImportFrom) -> None:
        (alias,) = statement.names
        if isinstance(statement, ast.ImportFrom):
            relative = "." * statement.level + (statement.module or "")
            origin = resolve_name(relative, sys.modules[module].__package__)
            if origin.partition(".")[0] in self.packages:
                self._copy_from(origin, alias.name)
                if alias.asname:
                    self.definitions[f"{name} = {alias.name}"] = None
                return
        self.imports[module, name] = ast.unparse(statement)

    def _copy_from(self, module: str, name: str) -> None:
        # dakit's public names are loaded lazily, so no statement of its own binds them.
        value = getattr(import_module(module), name)
        self.copy(value.__module__ if module == "dakit" else module, name)


@cache
def _parsed(source: str) -> tuple[list[str], dict[str, ast.stmt]]:
    """A module's lines, and the statement that binds each name. An import gets one a name."""
    bindings: dict[str, ast.stmt] = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            bindings[statement.name] = statement
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            names = (node for target in targets for node in ast.walk(target))
            bindings |= {node.id: statement for node in names if isinstance(node, ast.Name)}
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                (alone := copy(statement)).names = [alias]
                bindings[alias.asname or alias.name.partition(".")[0]] = alone
    return source.split("\n"), bindings


def _global_names(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for child in table.get_children():
        yield from _global_names(child)
