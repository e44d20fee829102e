"""The error that stands for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class UserError(ValueError):
    """A mistake in a command, recipe or file. Its message names the place, cause and fix."""


def suggest(wrong: object, known: Iterable[str]) -> str:
    """The closest of the known names, or all of them where none is close."""
    names = sorted(known)
    if close := get_close_matches(str(wrong), names, n=1):
        return f"did you mean {close[0]}?"
    return f"choose from: {', '.join(names)}" if names else "there is none to choose from"


def require_extra(module: str, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise UserError(
            f'{purpose} needs {module}. Add it with: pip install "dakit-toolkit[{extra}]"'
        )
