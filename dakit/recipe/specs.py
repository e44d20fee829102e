"""A component named in a recipe. Its constructor's signature is its schema."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import Field, TypeAdapter, create_model
from pydantic_core import core_schema

from dakit.recipe.validation import Strict, invalid
from dakit.registry.catalog import Entry, catalog
from dakit.registry.kinds import TERM_KINDS, kind_of
from dakit.utils.errors import UserError

_CONTAINERS = (dict, list, tuple)
_skipped: ContextVar[list[str] | None] = ContextVar("skipped", default=None)
UNTYPED_STAGE: ContextVar[Callable[[Any], "Spec"]] = ContextVar("untyped_stage")
"""Parses a stage that names no type. The recipe that is being read sets it."""


class Spec(ABC):
    """Something that a recipe describes, from which any number of instances can be built."""

    @abstractmethod
    def build(self) -> Any: ...

    @abstractmethod
    def dump(self) -> dict[str, Any]:
        """As a recipe would write it, with every default filled in."""

    @abstractmethod
    def walk(self) -> list["Spec"]:
        """This spec and all those inside it."""


@dataclass(frozen=True)
class ComponentSpec(Spec):
    name: str
    entry: Entry
    options: Strict

    def build(self) -> Any:
        component = construct(self.entry.load(), self.options)
        if (skipped := _skipped.get()) is not None:
            component = component.for_check(skipped)
        component.spec = self.dump()
        return component

    def dump(self) -> dict[str, Any]:
        return {"type": self.name, **self.options.model_dump(mode="json", by_alias=True)}

    def walk(self) -> list[Spec]:
        return [self, *specs_in([value for _, value in self.options])]


def specs_in(value: Any) -> list[Spec]:
    """Every spec in a value, however deeply lists, mappings and other specs hold it."""
    if isinstance(value, Spec):
        return value.walk()
    items = value.values() if isinstance(value, dict) else value
    return [s for x in items for s in specs_in(x)] if isinstance(value, _CONTAINERS) else []


@contextmanager
def checking() -> Iterator[list[str]]:
    """Inside, components are built as their stand-ins. Gives the list of what those skip."""
    token = _skipped.set(skipped := list[str]())
    try:
        yield skipped
    finally:
        _skipped.reset(token)


def construct(cls: type, options: Strict) -> Any:
    """A new instance, with new instances of the components inside it."""
    fields = type(options).model_fields
    return cls(**{str(fields[name].alias): built(value) for name, value in options})


def built(value: Any) -> Any:
    if isinstance(value, Spec):
        return value.build()
    if not specs_in(value):
        return value
    if isinstance(value, dict):
        return {key: built(item) for key, item in value.items()}
    return type(value)(map(built, value))


def parse_spec(interface: type, value: Any) -> ComponentSpec:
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
    spec = ComponentSpec(name, entry, options_model(cls).model_validate(given))
    # A constructor may refuse a combination of options with a ValueError.
    spec.build()
    return spec


@dataclass(frozen=True)
class SpecOf:
    """Marks a pydantic field as holding a component, or else a value of type `otherwise`."""

    interface: type
    otherwise: Any = None

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        dump = core_schema.plain_serializer_function_ser_schema(
            lambda value: value.dump() if isinstance(value, Spec) else value
        )
        return core_schema.no_info_plain_validator_function(self._parse, serialization=dump)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        part = {"x-component": _namespace(self.interface)}
        return {"anyOf": [part, self._plain.json_schema()]} if self.otherwise else part

    @cached_property
    def _plain(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.otherwise)

    def _parse(self, value: Any) -> Any:
        if isinstance(value, Spec):
            return value
        untyped = isinstance(value, dict) and "type" not in value
        if untyped and kind_of(self.interface) == "stage" and (parse := UNTYPED_STAGE.get(None)):
            return parse(value)
        is_component = isinstance(value, dict) or (isinstance(value, str) and value[:1].isalpha())
        if self.otherwise and not is_component:
            return self._plain.validate_python(value)
        return parse_spec(self.interface, value)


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
        return _with_field_types(hint)
    plain = tuple(member for member in members if member not in interfaces)
    otherwise = Union[plain] if plain else None  # noqa: UP007
    return Annotated[Any, SpecOf(interfaces[0], otherwise)]


def _with_field_types(hint: Any) -> Any:
    """A type such as `dict[str, list[Stage]]`, with specs where it names an interface."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal or (inner := tuple(map(_field_type, arguments))) == arguments:
        return hint
    generic: Any = Union if origin is UnionType else origin
    return generic[inner]


def _namespace(interface: type) -> str:
    kind = kind_of(interface)
    assert kind is not None
    return "loss" if kind in TERM_KINDS else kind
