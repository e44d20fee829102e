"""Validates blocks with pydantic, and words its errors with file, line and key path."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from dakit.recipe.blocks import Block
from dakit.utils.errors import UserError, suggest

Location = tuple[str | int, ...]
Problem = tuple[Location, str]
Model = TypeVar("Model", bound=BaseModel)


def invalid(problems: Iterable[Problem]) -> ValidationError:
    """Raised in a validator, it reports each problem below the value being checked."""
    details = [
        InitErrorDetails(
            type=PydanticCustomError("worded", "{cause}", {"cause": cause}), loc=place, input=None
        )
        for place, cause in problems
    ]
    return ValidationError.from_exception_data("recipe", details)


def problems_in(error: ValidationError, keys: Iterable[str] = ()) -> Iterator[Problem]:
    for detail in error.errors():
        yield detail["loc"], _word(detail, keys)


def _word(detail: ErrorDetails, keys: Iterable[str]) -> str:
    match detail["type"]:
        case "worded":
            return detail["msg"]
        case "extra_forbidden":
            return f"unknown key; {suggest(detail['loc'][-1], keys)}"
        case "missing":
            return "this key is required"
        case "value_error":
            return str(detail["ctx"]["error"])
        case "model_type" | "dict_type":
            return f"expected keys and values, not {detail['input']!r}"
    return f"{detail['msg'].removeprefix('Input ')}, not {detail['input']!r}"


class Strict(BaseModel):
    """Refuses unknown keys, and suggests the intended one."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, arbitrary_types_allowed=True, allow_inf_nan=False
    )

    @model_validator(mode="wrap")
    @classmethod
    def _word_errors(cls, data: Any, handler: Any) -> Any:
        try:
            model = handler(data)
        except ValidationError as error:
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            raise invalid(problems_in(error, keys)) from error
        if conflicts := list(model.conflicts()):
            raise invalid(conflicts)
        return model

    def conflicts(self) -> Iterable[Problem]:
        """Problems between keys that are each valid alone."""
        return ()


def validate(model: type[Model], block: Block, name: str) -> Model:
    """Raises one error that lists every problem."""
    try:
        return model.model_validate(block)
    except ValidationError as error:
        lines = [_locate(block, place, name) + cause for place, cause in problems_in(error)]
        raise UserError("\n".join(dict.fromkeys(lines))) from error


def _locate(block: Block, place: Location, origin: str) -> str:
    value: Any = block
    for key in place:
        if isinstance(value, Block) and key in value:
            value, origin = value[str(key)], value.origins[str(key)]
        elif isinstance(value, list) and isinstance(key, int):
            value = value[key]
        else:
            break
    return f"{origin}: {'.'.join(map(str, place))}: " if place else f"{origin}: "
