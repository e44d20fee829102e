"""Flattens `extends`, `when` and dotted overrides into one block."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dakit.recipe.blocks import Block, as_blocks, parse, read_block
from dakit.recipe.shorthand import full_path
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


def resolve(
    path: Path,
    kind: str | None,
    overrides: Mapping[str, Any] | None = None,
    task: str | None = None,
) -> Block:
    """The recipe for a kind of data and a task, either of which may be left open."""
    blocks, cases = lineage(path), {"modality": kind, "task": task}
    if not any(written.get("extends", "") is None for written in blocks):
        blocks.insert(0, read_block(catalog().find("defaults", "defaults").path))
    block: Block = as_blocks({key: name for key, name in cases.items() if name}, str(path))
    for written in blocks:
        block = _laid_over(block, written.without("extends"), [*filter(None, cases.values())])
    for key, value in (overrides or {}).items():
        keys, new = full_path(block, key.split(".")), as_blocks(value, OVERRIDE)
        block = _override(block, keys, new, key)
        for stage in _own_training(block.get("stages")) if keys[0] == "train" else ():
            stage.update(_override(stage, keys, new, key))
            stage.origins["train"] = OVERRIDE
    return block


def written_type(block: Block, key: str) -> str | None:
    """The name of the component that a block gives under `key`, if it gives one."""
    value = block.get(key)
    name = value.get("type") if isinstance(value, Block) else value
    return name.rpartition("/")[2] if isinstance(name, str) else None


def case_names() -> list[str]:
    """What `when` may name."""
    return [entry.name for kind in ("modality", "task") for entry in catalog().all(kind)]


def _own_training(value: Any) -> Iterator[Block]:
    """The stages of gradient descent that have `train` keys of their own, at any depth."""
    if isinstance(value, Block) and "train" in value and "type" not in value:
        yield value
    elif isinstance(value, Block | list):
        for item in value.values() if isinstance(value, Block) else value:
            yield from _own_training(item)


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """`key.path=value` arguments; values are YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (key and equals):
            raise UserError(f"{assignment!r} is not an override. Write it as key.path=value.")
        overrides[key] = parse(value, f"the value of {key}", key)
    return overrides


def lineage(path: Path) -> list[Block]:
    """A file and all that it extends, each once and after its own parents."""
    found: dict[Path, Block] = {}

    def visit(chain: list[Path]) -> None:
        block = read_block(chain[-1])
        parents = block.get("extends") or []
        for parent in parents if isinstance(parents, list) else [parents]:
            try:
                file = locate(str(parent), chain[-1].parent)
            except UserError as error:
                raise UserError(f"{block.origins['extends']}: extends: {error}") from error
            if any(map(file.samefile, chain)):
                cycle = " -> ".join(each.name for each in (*chain, file))
                raise UserError(
                    f"{block.origins['extends']}: extends forms a cycle: {cycle}. Remove one link."
                )
            if file.resolve() not in found:
                visit([*chain, file])
        found[chain[-1].resolve()] = block

    visit([path])
    return list(found.values())


def _laid_over(base: Block, written: Block, cases: Sequence[str]) -> Block:
    """The plain keys, and then those of each case that holds, which may have cases of its own."""
    block = merge(base, written.without("when"))
    for name in cases if "when" in written else ():
        block = _laid_over(block, _case(written, name), cases)
    return block


def _case(block: Block, wanted: str) -> Block:
    cases = block.get("when") or Block()
    if not isinstance(cases, Block):
        raise UserError(f"{block.origins['when']}: when: expected keys for each kind of data")
    for name, case in cases.items():
        if name not in case_names():
            raise UserError(f"{cases.origins[name]}: when.{name}: {suggest(name, case_names())}")
        if not isinstance(case, Block):
            raise UserError(f"{cases.origins[name]}: when.{name}: expected recipe keys")
    return cases.get(wanted, Block())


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
