"""Fills in the options without which a component cannot be built for a check."""

from typing import Annotated, Any, get_args, get_origin

from dakit.interfaces.stages import Stage
from dakit.recipe.specs import constructor_parameters
from dakit.registry.catalog import catalog
from dakit.registry.kinds import kind_of
from dakit.testing.contract import UncheckableError


def required_options(cls: type) -> dict[str, Any]:
    """For each part that a component wraps, the first installed one that needs no option."""
    options = {name: _example(hint) for name, hint in _required(cls).items()}
    if missing := [name for name, value in options.items() if value is None]:
        raise UncheckableError(f"it cannot be checked without a value for {', '.join(missing)}")
    return options


def _required(cls: type) -> dict[str, Any]:
    return {p.name: p.annotation for p in constructor_parameters(cls) if p.default is p.empty}


def _example(hint: Any) -> Any:
    """A part of this type, or a list or mapping of one; None for any other type."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _example(arguments[0])
    if origin in (list, dict):
        part = _example(arguments[-1])
        return part and ([part] if origin is list else {"example": part})
    # Of all stages, a fitted head asks the least of the network and the target.
    for entry in catalog().all("fitted-head" if hint is Stage else kind_of(hint) or ""):
        if issubclass(entry.load(), hint) and not _required(entry.load()):
            return entry.full_name
    return None
