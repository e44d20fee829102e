"""The names that a user gave for the columns of each role."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass

from dakit.utils.errors import UserError, suggest
from dakit.utils.spreadsheet import column_key


@dataclass(frozen=True)
class Columns:
    """Names to try for each role, before the role's own name."""

    text: Sequence[str] = ()
    label: Sequence[str] = ()
    aspect: Sequence[str] = ()
    image: Sequence[str] = ()

    def __add__(self, other: "Columns") -> "Columns":
        return Columns(**{role: [*own, *vars(other)[role]] for role, own in asdict(self).items()})

    def names(self, role: str) -> list[str]:
        return [column_key(name) for name in (*getattr(self, role, ()), role)]

    def check_found(self, present: Collection[object], roles: Collection[str]) -> None:
        """Refuse a name that is none of the `present` columns, or whose role is not read."""
        keys = set(map(column_key, present))
        for role, names in asdict(self).items():
            for name in names:
                if column_key(name) not in keys:
                    hint = suggest(name, list(map(str, present))[:200])
                    raise UserError(f"--{role}-column: no column is called {name!r}; {hint}")
            if names and role not in ("label", *roles):
                raise UserError(f"--{role}-column has no use with this kind of data. Leave it out.")
