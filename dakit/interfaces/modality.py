"""The interface of a kind of data: how a table's columns become rows."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from dakit.interfaces.component import Component
from dakit.interfaces.reader import Matrix
from dakit.interfaces.rows import Rows
from dakit.utils.errors import UserError, suggest
from dakit.utils.spreadsheet import column_key

if TYPE_CHECKING:
    from pandas import DataFrame

    from dakit.interfaces.export import Script


@dataclass(frozen=True)
class Table:
    """Some or all rows of one file or Python object. A modality never sees the label column."""

    name: str
    cells: "DataFrame"
    """Strings from a file, or a data frame's own types. The index counts the file's rows from 0."""
    matrix: Matrix | None = None
    """The numbers of a file or object that is an array. `cells` then has no column."""
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The names that the user gave for the column of each role, such as `text`."""
    folder: Path = Path()
    """Where the paths in its cells start from."""

    def __len__(self) -> int:
        return len(self.cells)

    def find(self, role: str) -> Any:
        """The name of the column with this role, or None. An exact match beats one by case."""
        for wanted in (*self.aliases.get(role, ()), role):
            if (name := self.match(wanted)) is not None:
                return name
        return None

    def match(self, wanted: str) -> Any:
        """The column that is called `wanted`, if need be in another letter case; or None."""
        names = list(self.cells.columns)
        alike = [name for name in names if column_key(name) == column_key(wanted)]
        # A reader puts spaces behind a name that its file repeats.
        exact = [name for name in alike if str(name).rstrip() == wanted]
        if len(found := exact or alike) > 1:
            raise UserError(f"{self.name}: several columns are called {wanted}. Rename one.")
        return found[0] if found else None

    def require(self, role: str) -> Any:
        """Like `find`, but a missing column is the user's mistake."""
        if (name := self.find(role)) is None:
            raise self.missing(role)
        return name

    def missing(self, role: str) -> UserError:
        names = list(map(str, self.cells.columns))
        if given := self.aliases.get(role):
            hint = suggest(given[0], names[:50])
            return UserError(f"{self.name}: there is no {role} column {given[0]!r}; {hint}")
        found = ", ".join(repr(name[:30]) for name in names[:20]) or "none"
        return UserError(
            f"{self.name}: there is no {role} column. Its columns: {found}.\n"
            f"Name the right one with --{role}-column; in a table with no header, give its number."
        )


@dataclass(frozen=True)
class Reading:
    """What a modality makes of some tables."""

    rows: Rows
    """The usable rows, in order."""
    problems: Mapping[int, str] = field(default_factory=dict)
    """Why each other row cannot be used, by its place among all the tables' rows."""
    notes: Mapping[str, int] = field(default_factory=dict)
    """How many rows each stated rule applied to, as in {"have a missing cell": 3}."""
    used: Collection[Any] = ()
    """The columns that were read. The user is told of the others."""


class Modality(Component, ABC):
    """Turns tables into rows of one kind. It is fitted on the source, and saved with the run."""

    kind: ClassVar[str]
    """The name that it is registered under, which `when` and an encoder's `kinds` use."""
    roles: ClassVar[Sequence[str]] = ()
    """The columns that it looks for by name."""
    priority: ClassVar[float] = 0
    """Of the modalities that suit a table, the one with the highest priority reads it."""
    unlabelled: Collection[str] = ()
    """Labels that by this kind's convention stand for no label, unless a label map keeps them."""
    pictures: ClassVar[Collection[str]] = ("image",)
    """The titles under which `show` gives an image. Any other value is shown as text."""

    @abstractmethod
    def suits(self, table: Table) -> bool:
        """Whether the table looks like data of this kind."""

    def fit(self, tables: Sequence[Table]) -> None:
        """Learn from the source what reading needs, such as each column's role."""

    @abstractmethod
    def read(self, tables: Sequence[Table]) -> Reading: ...

    @abstractmethod
    def sample(self, domain: str, classes: Sequence[int]) -> Table:
        """Synthetic rows of the `source` or `target` for checks: one of each class in `classes`.

        The classes are 0, 1 and 2, and a model can learn them.
        """

    def decisions(self) -> list[str]:
        """A line for each guess of `fit` that changes results, which the user is shown."""
        return []

    def summarise(self, rows: Rows) -> dict[str, str]:
        """Facts about some rows, for `dakit data show`."""
        return {}

    def show(self, rows: Rows, row: int) -> dict[str, str]:
        """One row for a report, by column title. An image is given as a `data:image/` URL."""
        return {}

    def as_python(self, tables: Sequence[Table], reading: Reading) -> Any:
        """The usable rows as the X that `dakit.read` returns; by default, the columns used."""
        import pandas as pd

        cells = pd.concat([table.cells for table in tables], ignore_index=True)
        return cells.drop(index=list(reading.problems))[list(reading.used)].reset_index(drop=True)

    def exportable(self) -> "Script":
        """`read` for an export: from a table and the folder of its paths to `Rows.columns`.

        The table is a matrix or lists of cells by name, in which each role has its own name.
        """
        raise UserError(f"The modality {self.kind} cannot be exported. Serve it with dakit itself.")

    def probes(self) -> list[Table]:
        """Synthetic rows on which an export is checked. They should differ in every way."""
        return [self.sample("target", [0, 1, 2] * 2)]

    def state(self) -> dict[str, Any]:
        """What `fit` learnt, as data that JSON can hold. It must not reveal a row."""
        return {}

    def load_state(self, state: dict[str, Any]) -> None:
        """Stand in for `fit` when a run is opened."""
