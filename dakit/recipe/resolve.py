"""Flattens `extends`, `when` and dotted overrides into one block."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from dakit.interfaces.rows import KINDS, Kind
from dakit.recipe.blocks import Block, as_blocks, parse, read_block
from dakit.registry.catalog import catalog
from dakit.utils.errors import UserError, suggest

OVERRIDE = "override"


def locate(recipe: str, folder: Path = Path()) -> Path:
    """The file of a recipe given by name, or by a path from `folder`."""
    if not recipe.lower().endswith((".yaml", ".yml")):
        return catalog().find("recipe", recipe).path
    if not (folder / recipe).is_file():
        raise UserError(f"there is no recipe file {folder / recipe}")
    return folder / recipe


def merge(base: Any, new: Any) -> Any:
    """`new` laid over `base`. Mappings combine, unless `new` names another `type`."""
    if not isinstance(new, Block):
        return new
    if isinstance(base, str) and "type" not in new:
        base = as_blocks({"type": base}, next(iter(new.origins.values()), OVERRIDE))
    if not isinstance(base, Block) or ("type" in new and new["type"] != base.get("type")):
        return new
    merged = base.without()
    for key, value in new.items():
        merged.put(key, merge(base.get(key), value), new.origins[key])
    return merged


def resolve(path: Path, kind: Kind, overrides: Mapping[str, Any] | None = None) -> Block:
    blocks, block = lineage(path), Block()
    if "extends" not in blocks[0]:
        block = read_block(catalog().find("defaults", "defaults").path)
    for written in blocks:
        block = merge(merge(block, written.without("extends", "when")), _case(written, kind))
    for key, value in (overrides or {}).items():
        block = _override(block, key.split("."), as_blocks(value, OVERRIDE), key)
        if key.partition(".")[0] == "train":
            for stage in block.get("stages") or ():
                if isinstance(stage, Block):
                    stage.update(_override(stage, key.split("."), as_blocks(value, OVERRIDE), key))
                    stage.origins["train"] = OVERRIDE
    return block


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """`key.path=value` arguments; values are YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (key and equals):
            raise UserError(f"{assignment!r} is not an override. Write it as key.path=value.")
        overrides[key] = parse(value, f"the value of {key}")
    return overrides


def lineage(path: Path) -> list[Block]:
    """A file and all that it extends, the eldest first."""
    paths, blocks = [path], [read_block(path)]
    while (parent := blocks[-1].get("extends")) is not None:
        origin = blocks[-1].origins["extends"]
        try:
            paths.append(locate(str(parent), paths[-1].parent))
        except UserError as error:
            raise UserError(f"{origin}: extends: {error}") from error
        if any(map(paths[-1].samefile, paths[:-1])):
            cycle = " -> ".join(file.name for file in paths)
            raise UserError(f"{origin}: extends forms a cycle: {cycle}. Remove one link.")
        blocks.append(read_block(paths[-1]))
    return blocks[::-1]


def _case(block: Block, kind: Kind) -> Block:
    cases = block.get("when") or Block()
    if not isinstance(cases, Block):
        raise UserError(f"{block.origins['when']}: when: expected keys for each kind of data")
    for name, case in cases.items():
        if name not in KINDS:
            raise UserError(f"{cases.origins[name]}: when.{name}: {suggest(name, KINDS)}")
        if not isinstance(case, Block):
            raise UserError(f"{cases.origins[name]}: when.{name}: expected recipe keys")
    return cases.get(kind, Block())


def _override(base: Any, keys: list[str], value: Any, name: str) -> Any:
    if not keys:
        return merge(base, value)
    key, *rest = keys
    if isinstance(base, list):
        if not key.isdecimal() or (at := int(key)) >= len(base):
            raise UserError(f"{name}: this is a list, so {key} must be a number below {len(base)}")
        return [*base[:at], _override(base[at], rest, value, name), *base[at + 1 :]]
    block = merge(base, as_blocks({key: None} if key != "type" else {key: value}, OVERRIDE))
    inner = base.get(key) if isinstance(base, Block) else None
    block.put(key, _override(inner, rest, value, name), OVERRIDE)
    return block
