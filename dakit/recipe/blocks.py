"""Reads YAML into mappings that remember where each key was written."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from dakit.utils.datafile import DataFile
from dakit.utils.errors import UserError

MAX_BYTES = 1_000_000
MAX_VALUES = 20_000
MAX_DEPTH = 30
_LABEL_MAPS = ("labels", "source_labels", "target_labels")


class Block(dict[str, Any]):
    """A mapping whose `origins` give the file and line of each key."""

    def __init__(self) -> None:
        super().__init__()
        self.origins: dict[str, str] = {}

    def put(self, key: str, value: Any, origin: str) -> None:
        self[key], self.origins[key] = value, origin

    def only(self, keys: Iterable[str]) -> "Block":
        block = Block()
        for key in filter(self.__contains__, keys):
            block.put(key, self[key], self.origins[key])
        return block

    def without(self, *keys: str) -> "Block":
        return self.only(key for key in self if key not in keys)


def as_blocks(value: Any, origin: str) -> Any:
    """A copy of plain data, with a `Block` from `origin` for each mapping."""
    if isinstance(value, list | tuple):
        return [as_blocks(item, origin) for item in value]
    if not isinstance(value, Mapping):
        # Grid searches hand over NumPy's scalars, and callers paths.
        return str(value) if isinstance(value, Path) else getattr(value, "item", lambda: value)()
    block = Block()
    for key, item in value.items():
        block.put(str(key), as_blocks(item, origin), origin)
    return block


class _Loader(yaml.SafeLoader):
    """Also reads `1e-4` as a number, as YAML 1.2 does."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+0123456789."
)


class _Builder:
    """Expands aliases as it goes, so that the limits hold for what the text stands for."""

    def __init__(self, name: str) -> None:
        self.loader, self.name, self.values = _Loader(""), name, 0

    def origin(self, node: yaml.Node) -> str:
        return f"{self.name}, line {node.start_mark.line + 1}"

    def build(self, node: yaml.Node, depth: int = 0, path: tuple[str, ...] = ()) -> Any:
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_DEPTH:
            raise UserError(
                f"{self.origin(node)}: with its aliases expanded, this holds over {MAX_VALUES:,} "
                f"values or {MAX_DEPTH} levels. Write it out more plainly."
            )
        if not node.tag.startswith("tag:yaml.org,2002:") or "python/" in node.tag:
            raise UserError(f"{self.origin(node)}: the tag {node.tag} is not allowed; remove it.")
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self.block(node, depth, path)
        # YAML would read the label `no` as false, and `010` as 8.
        if len(path) > 1 and path[-2] in _LABEL_MAPS and not node.tag.endswith(":null"):
            return node.value
        try:
            return node.value if "timestamp" in node.tag else self.loader.construct_object(node)
        except (ValueError, KeyError) as error:
            raise UserError(f"{self.origin(node)}: this value cannot be read ({error}).") from error

    def block(self, node: yaml.MappingNode, depth: int, path: tuple[str, ...]) -> Block:
        block = Block()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.tag.endswith("merge"):
                raise UserError(f"{self.origin(key)}: a key must be a name. To merge, use extends.")
            if key.value in block:
                raise UserError(
                    f"{self.origin(key)}: the key {key.value} is a duplicate of the one at "
                    f"{block.origins[key.value]}. Keep one of them."
                )
            block.put(
                key.value,
                self.build(value, depth + 1, (*path, *_steps(key.value, path))),
                self.origin(key),
            )
        return block


def _steps(key: str, path: tuple[str, ...]) -> list[str]:
    """A key's part of a path. An override's key holds several steps; a label is always one."""
    return [key] if path and path[-1] in _LABEL_MAPS else key.split(".")


@lru_cache(maxsize=32)
def _composed(text: str) -> yaml.Node | None:
    """Kept, since one fit resolves its recipe several times and PyYAML is slow."""
    return yaml.compose(text, _Loader)


def parse(text: str, name: str, key: str = "") -> Any:
    """`key` is where in a recipe the value will stand, if it is not a whole one."""
    try:
        node = _composed(text)
        return None if node is None else _Builder(name).build(node, path=tuple(key.split(".")))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{name}{line}: this is not valid YAML: {error.problem}") from error
    except yaml.YAMLError as error:
        raise UserError(f"{name}: this is not valid YAML: {error}") from error
    except RecursionError as error:
        raise UserError(f"{name}: this is nested more than {MAX_DEPTH} levels deep.") from error


def read_block(path: Path) -> Block:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path}: a YAML file may hold at most {MAX_BYTES:,} bytes.")
    block = parse(DataFile.at(path).text, str(path))
    if not isinstance(block, Block):
        raise UserError(f"{path}: expected lines of `key: value`.")
    return block
