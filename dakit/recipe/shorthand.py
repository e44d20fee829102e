"""Lets an override leave out the steps to a nested encoder, as in `encoder.vectors=random`."""

from collections.abc import Iterator
from typing import Any

from dakit.recipe.blocks import Block
from dakit.recipe.specs import constructor_parameters
from dakit.registry.catalog import catalog
from dakit.registry.kinds import kind_of
from dakit.utils.errors import UserError


def full_path(recipe: Block, keys: list[str]) -> list[str]:
    """The path to the one nested encoder that has the option, if the outermost lacks it."""
    if len(keys) < 2 or keys[0] != "encoder":
        return keys
    holders = list(_holders(recipe.get("encoder"), keys[1], ["encoder"]))
    if not holders or holders[0] == ["encoder"]:
        return keys
    if len(holders) > 1:
        choices = " or ".join(".".join([*path, *keys[1:]]) for path in holders)
        raise UserError(f"{'.'.join(keys)}: several encoders have this option; write {choices}")
    return [*holders[0], *keys[1:]]


def _holders(encoder: Any, option: str, path: list[str]) -> Iterator[list[str]]:
    block = encoder if isinstance(encoder, Block) else {"type": encoder}
    try:
        parameters = constructor_parameters(
            catalog().find("encoder", str(block.get("type"))).load()
        )
    except UserError:
        # Validation reports it, with its file and line.
        return
    if option in (parameter.name for parameter in parameters):
        yield path
    for parameter in parameters:
        if kind_of(parameter.annotation) == "encoder":
            yield from _holders(block.get(parameter.name), option, [*path, parameter.name])
