"""Finds the text, label and aspect columns of a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from pandas import DataFrame

from dakit.utils.errors import UserError


def column_key(name: object) -> str:
    return " ".join(str(name).split()).casefold()


@dataclass(frozen=True)
class Columns:
    """Names to try for each role, before the role's own name."""

    text: Sequence[str] = ()
    label: Sequence[str] = ()
    aspect: Sequence[str] = ()

    def __add__(self, other: "Columns") -> "Columns":
        return Columns(
            [*self.text, *other.text], [*self.label, *other.label], [*self.aspect, *other.aspect]
        )

    def names(self, role: str) -> list[str]:
        return [column_key(name) for name in (*getattr(self, role, ()), role)]

    def find(self, role: str, table: DataFrame, file: str) -> str | None:
        for wanted in self.names(role):
            match [name for name in table.columns if column_key(name) == wanted]:
                case [name]:
                    return name
                case [_, _, *_]:
                    raise UserError(f"{file}: several columns are called {wanted}. Rename one.")
        return None


def missing_column(role: str, table: DataFrame, file: str) -> UserError:
    found = ", ".join(repr(str(name)[:30]) for name in table.columns[:20]) or "none"
    return UserError(
        f"{file}: there is no {role} column. Its columns: {found}.\n"
        f"Name the right one with --{role}-column; in a table with no header, give its number."
    )
