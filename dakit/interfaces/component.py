"""What every part that a recipe can name has in common."""

from typing import Any, Self


class Component:
    """A part that a recipe can name. Its typed constructor is its recipe schema."""

    spec: dict[str, Any]
    """The `type` and options that it was built from, if a recipe built it."""
    needs_classes = False
    """If so, a task without classes, such as regression, is refused before training."""

    def identity(self) -> dict[str, str]:
        """A revision or digest for each input besides the options, such as a model or a file.

        A run records them, and is never resumed or reused once one has changed.
        """
        return {}

    def for_check(self, skipped: list[str]) -> Self:
        """The component to use in a check, which must be quick and download nothing.

        Return a small stand-in for anything slow, and add what it replaces to `skipped`.
        """
        return self
