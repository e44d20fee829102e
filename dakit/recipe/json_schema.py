"""A JSON Schema of recipes with the installed components, for completion in editors."""

import inspect
from typing import Any

from dakit.recipe.resolve import case_names
from dakit.recipe.schema import STAGE_KEYS, Descent, Recipe, Weighting
from dakit.recipe.specs import options_model
from dakit.registry.catalog import catalog
from dakit.registry.kinds import INTERFACES, STAGE_KINDS, TERM_KINDS
from dakit.utils.errors import UserError

Schema = dict[str, Any]


def recipe_schema() -> Schema:
    recipe = Recipe.model_json_schema()
    definitions = recipe.pop("$defs")
    descent = Descent.model_json_schema()
    definitions |= descent.pop("$defs")
    recipe["properties"] |= {key: descent["properties"][key] for key in STAGE_KEYS}
    recipe["properties"]["when"] = _only({kind: {"$ref": "#/$defs/Keys"} for kind in case_names()})
    definitions["Keys"] = dict(recipe)
    names = [entry.name for entry in catalog().all("recipe")]
    parent = {"anyOf": [{"enum": names}, {"type": ["string", "null"]}]}
    recipe["properties"] = recipe["properties"] | {
        "extends": {"anyOf": [parent, {"type": "array", "items": parent}]},
    }
    for kind in sorted({*INTERFACES, "loss"} - {*TERM_KINDS, "reader"}):
        definitions[kind] = _part_schema(kind, definitions)
    # A stage that names no type is gradient descent.
    definitions["stage"]["anyOf"][-1] |= {"if": {"not": {"required": ["type"]}}, "then": descent}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return _link(dialect | recipe | {"$defs": definitions})


def _only(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _part_schema(kind: str, definitions: Schema) -> Schema:
    """A name, or a block whose `type` decides its other keys."""
    shared = Weighting.model_json_schema()["properties"] if kind == "loss" else {}
    names, cases = [], []
    for entry in catalog().all(*STAGE_KINDS if kind == "stage" else [kind]):
        try:
            cls = entry.load()
        except UserError:
            continue
        options = options_model(cls).model_json_schema()
        definitions |= options.get("$defs", {})
        name = {"enum": [entry.name, entry.full_name], "description": inspect.getdoc(cls) or ""}
        names.append(name)
        chosen = {"properties": {"type": name}, "required": ["type"]}
        cases.append({"if": chosen, "then": _only({"type": name} | options["properties"] | shared)})
    block = {"type": "object", "properties": {"type": {"anyOf": names}} | shared, "allOf": cases}
    return {"anyOf": [*names, block]}


def _link(schema: Any, in_condition: bool = False) -> Any:
    """Resolves the marks of parts, and requires no key, since a parent may supply any."""
    if isinstance(schema, list):
        return [_link(item, in_condition) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "x-component" in schema:
        return {"$ref": f"#/$defs/{schema['x-component']}"}
    return {
        key: _link(value, in_condition or key == "if")
        for key, value in schema.items()
        if in_condition or key != "required" or not isinstance(value, list)
    }
