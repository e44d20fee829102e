"""A component named in a recipe. Its constructor's signature is its schema."""

import inspect
from dataclasses import dataclass
from functools import cache, cached_property
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import Field, TypeAdapter, create_model
from pydantic_core import core_schema

from dakit.recipe.validation import Strict, invalid
from dakit.registry.catalog import Entry, catalog
from dakit.registry.kinds import TERM_KINDS, kind_of
from dakit.utils.errors import UserError


@dataclass(frozen=True)
class Part:
    name: str
    entry: Entry
    options: Strict

    def build(self) -> Any:
        return construct(self.entry.load(), self.options)

    def dump(self) -> dict[str, Any]:
        return {"type": self.name, **self.options.model_dump(mode="json", by_alias=True)}

    def walk(self) -> list["Part"]:
        """This part and all those inside it."""
        inner = [value for _, value in self.options if isinstance(value, Part)]
        return [self, *(part for value in inner for part in value.walk())]


def construct(cls: type, options: Strict) -> Any:
    """A new instance, with new instances of the parts inside it."""
    fields = type(options).model_fields
    return cls(**{str(fields[name].alias): built(value) for name, value in options})


def built(value: Any) -> Any:
    return value.build() if isinstance(value, Part) else value


def parse_part(interface: type, value: Any) -> Part:
    """From `name`, or from `{type: name, option: ...}`."""
    options = {"type": value} if isinstance(value, str) else value
    if not isinstance(options, dict) or not isinstance(options.get("type"), str):
        raise ValueError("expected a component: its name, or keys that include `type`")
    name = options["type"]
    try:
        entry = catalog().find(_namespace(interface), name)
        cls = entry.load()
        if not issubclass(cls, interface):
            raise UserError(f"{name} cannot go here, since it is not a {interface.__name__}")
    except UserError as error:
        raise invalid([(("type",), str(error))]) from error
    given = {key: option for key, option in options.items() if key != "type"}
    part = Part(name, entry, options_model(cls).model_validate(given))
    # A constructor may refuse a combination of options with a ValueError.
    part.build()
    return part


@dataclass(frozen=True)
class PartOf:
    """Marks a pydantic field as holding a part or, if given, a plain value of type `otherwise`."""

    interface: type
    otherwise: Any = None

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        dump = core_schema.plain_serializer_function_ser_schema(
            lambda value: value.dump() if isinstance(value, Part) else value
        )
        return core_schema.no_info_plain_validator_function(self._parse, serialization=dump)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        part = {"x-part": _namespace(self.interface)}
        return {"anyOf": [part, self._plain.json_schema()]} if self.otherwise else part

    @cached_property
    def _plain(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.otherwise)

    def _parse(self, value: Any) -> Any:
        is_part = isinstance(value, dict) or (isinstance(value, str) and value[:1].isalpha())
        if self.otherwise and not is_part:
            return self._plain.validate_python(value)
        return parse_part(self.interface, value)


def constructor_parameters(cls: type) -> list[inspect.Parameter]:
    """With their types. A constructor that takes `**options` also takes its base class's."""
    found: dict[str, inspect.Parameter] = {}
    for constructor in (vars(base)["__init__"] for base in cls.__mro__ if "__init__" in vars(base)):
        hints = get_type_hints(constructor, include_extras=True)
        _, *parameters = inspect.signature(constructor).parameters.values()
        for p in parameters:
            if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
                found.setdefault(p.name, p.replace(annotation=hints.get(p.name, Any)))
        if all(p.kind != p.VAR_KEYWORD for p in parameters):
            break
    return list(found.values())


@cache
def options_model(cls: type) -> type[Strict]:
    fields: dict[str, Any] = {}
    for parameter in constructor_parameters(cls):
        default = ... if parameter.default is parameter.empty else parameter.default
        # The prefix keeps options such as `copy` or `schema` clear of pydantic's own names.
        fields[f"option_{parameter.name}"] = (
            _field_type(parameter.annotation),
            Field(default, alias=parameter.name),
        )
    return create_model(cls.__name__, __base__=Strict, **fields)


def _field_type(hint: Any) -> Any:
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    interfaces = [member for member in members if kind_of(member)]
    if not interfaces:
        return hint
    plain = tuple(member for member in members if member not in interfaces)
    otherwise = Union[plain] if plain else None  # noqa: UP007
    return Annotated[Any, PartOf(interfaces[0], otherwise)]


def _namespace(interface: type) -> str:
    kind = kind_of(interface)
    assert kind is not None
    return "loss" if kind in TERM_KINDS else kind
