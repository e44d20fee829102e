"""The modality of feature tables and matrices."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from itertools import groupby
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import PositiveInt
from scipy import sparse

import dakit
from dakit_plugins.features import matrices
from dakit_plugins.features.cells import Cells
from dakit_plugins.features.columns import COLUMNS, Category, Column, Date, Text
from dakit_plugins.features.dates import Order
from dakit_plugins.features.exported_table import read_table
from dakit_plugins.features.matching import match_columns
from dakit_plugins.features.numbers import Mark, Numbers, parse_numbers
from dakit_plugins.features.probes import varied_table
from dakit_plugins.features.roles import IGNORED, guess_roles

Role = Literal["number", "category", "date", "text", "ignore"]

_NAMES_SHOWN = 12


class FeatureTable(dakit.Modality):
    """A table or matrix of features, read as one matrix of numbers with no gaps.

    Each column's role is guessed from the source, unless `roles` gives it by the column's name.
    A category keeps up to `max_categories` values, each seen in `min_category_rows` rows or more.
    A side text becomes `text_width` hashed features. `decimal` and `dates` say how to read
    `1,234` and `03/04/2020` where the table does not show it.
    """

    kind = "features"

    def __init__(
        self,
        roles: dict[str | int, Role] | None = None,
        max_categories: PositiveInt = 100,
        min_category_rows: PositiveInt = 3,
        text_width: PositiveInt = 256,
        decimal: Mark | None = None,
        dates: Order | None = None,
    ) -> None:
        self.given_roles = {str(name): role for name, role in (roles or {}).items()}
        self.max_categories, self.min_category_rows = max_categories, min_category_rows
        self.text_width, self.decimal, self.dates = text_width, decimal, dates
        self._forget()

    def _forget(self) -> None:
        self.load_state({"numbers": [], "width": 0, "fill": []})

    def state(self) -> dict[str, Any]:
        return {
            "numbers": self.numbers,
            "width": self.width,
            "fill": self.fill,
            "flagged": self.flagged,
            "marks": self.marks,
            "columns": [{"role": column.role, **asdict(column)} for column in self.columns],
            "guesses": self.guesses,
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self.numbers: list[str] = state["numbers"]
        """The names of the numeric columns, which come first in the matrix. An array has none."""
        self.width: int = state["width"]
        """How many numeric columns there are."""
        self.fill: list[float] = state["fill"]
        self.flagged: list[int] = state.get("flagged", [])
        """The places of the numeric columns that have gaps in the source."""
        self.marks: dict[str, Mark] = state.get("marks", {})
        self.columns: list[Column] = [
            COLUMNS[saved["role"]](**{key: saved[key] for key in saved if key != "role"})
            for saved in state.get("columns", [])
        ]
        self.guesses: list[str] = state.get("guesses", [])

    def suits(self, table: dakit.Table) -> bool:
        return True

    def decisions(self) -> list[str]:
        return self.guesses

    def fit(self, tables: Sequence[dakit.Table]) -> None:
        self._forget()
        files = _files(tables)
        if (first := files[0].matrix) is None:
            self._fit_columns([file for file in files if file.matrix is None])
        elif self.given_roles:
            raise dakit.UserError(f"{files[0].name} is an array, so modality.roles fits nothing.")
        else:
            widths = [matrices.width(f.matrix.values, f.name) for f in files if f.matrix]
            self.width = max(widths) if _has_open_width(first) else widths[0]
            if sparse.issparse(first.values):
                return
        parts = [self._numbers(file, Counter()) for file in files]
        for part in parts:
            self.marks |= part.marks
        values = matrices.stack([matrices.dense(part.values) for part in parts])
        self.fill = matrices.column_means(values)
        self.flagged = np.flatnonzero(np.isnan(values).any(0)).tolist()
        commas = [name for name, mark in self.marks.items() if mark == "comma"]
        self._say("read with decimal commas", commas)
        self._say("numbers with stray words", {n: 0 for part in parts for n in part.strays})
        gaps = [self.numbers[i] if self.numbers else str(i + 1) for i in self.flagged]
        self._say("with gaps, which get the source's mean and an indicator", gaps)

    def _fit_columns(self, files: list[dakit.Table]) -> None:
        file, cells = files[0].name, files[0].cells
        if len(files) > 1:
            cells = pd.concat([cells, *(_aligned(each, cells.columns) for each in files[1:])])
        found = match_columns(self.given_roles, cells.columns, file, "modality.roles names")
        given = dict(zip(found, self.given_roles.values(), strict=True))
        roles = guess_roles(cells) | given
        for name in [name for name, role in roles.items() if role in COLUMNS]:
            column = self._fit_column(name, roles[name], Cells.of(cells[name]), file)
            if isinstance(column, Category) and not column.values:
                roles[name] = "rare"
            else:
                self.columns.append(column)
        self.numbers = [name for name, role in roles.items() if role in ("number", "boolean")]
        self.width = len(self.numbers)
        by_role = defaultdict(list)
        for name, role in roles.items():
            by_role[role].append(name)
        titles = {"number": "numbers", "boolean": "booleans", "category": "categories"}
        for role, title in (titles | {"date": "dates", "text": "side texts"} | IGNORED).items():
            self._say(title, by_role[role])
        # A table of only texts is documents whose column has another name, unless the user says so.
        guessed_texts = set(by_role["text"]) - set(given)
        if not self.numbers and all(column.name in guessed_texts for column in self.columns):
            why = "".join(f"\n{line}" for line in self.guesses)
            raise dakit.UserError(f"{files[0].missing('text')}\nNor does it hold features.{why}")
        if guessed_texts:
            self.guesses.append("If a side text is the main input, name it with --text-column.")

    def _fit_column(self, name: str, role: str, cells: Cells, file: str) -> Column:
        if role == "category":
            return Category.fit(name, cells, self.min_category_rows, self.max_categories)
        if role == "date":
            return Date.fit(name, cells, file, self.dates)
        return Text(name, self.text_width)

    def _say(self, title: str, names: Collection[str]) -> None:
        if names:
            self.guesses.append(f"Columns, {title}: {_listed(names)}.")

    def read(self, tables: Sequence[dakit.Table]) -> dakit.Reading:
        notes: Counter[str] = Counter()
        files = _files(tables)
        matrix = matrices.stack([self._encode(file, notes) for file in files])
        infinite = matrices.rows_with(np.isinf, matrix)
        problems = dict.fromkeys(np.flatnonzero(infinite).tolist(), "a feature is infinite")
        used: dict[Any, None] = {}
        for table in tables:
            originals = dict(zip(map(str, table.cells.columns), table.cells.columns, strict=True))
            file = next(file for file in files if file.name == table.name)
            found = self._found(file) if table.matrix is None else []
            used |= dict.fromkeys(originals[name] for name in found if name in originals)
        rows = dakit.Rows(
            self.kind,
            {"features": matrix[np.flatnonzero(~infinite)] if problems else matrix},
            {"feature_names": self._feature_names()},
        )
        return dakit.Reading(rows, problems, +notes, used.keys())

    def _feature_names(self) -> tuple[str, ...]:
        if not self.numbers and not self.columns:
            return ()
        flags = (f"{self.numbers[place]}: missing" for place in self.flagged)
        return (*self.numbers, *flags, *(n for c in self.columns for n in c.feature_names()))

    def _found(self, file: dakit.Table) -> list[str]:
        """The file's names for the numeric columns, and then for the others."""
        if wanted := self.numbers + [column.name for column in self.columns]:
            return match_columns(wanted, file.cells.columns, file.name, "the source has")
        # The source was an array, so columns count by their place.
        if len(names := list(file.cells.columns)) > self.width:
            names = [name for name, role in guess_roles(file.cells).items() if role != "identifier"]
        if len(names) != self.width:
            raise self._wrong_width(file, len(names))
        return names

    def _wrong_width(self, file: dakit.Table, width: int) -> dakit.UserError:
        return dakit.UserError(
            f"{file.name}: the source has {self.width} features, and these rows {width}."
        )

    def _numbers(self, file: dakit.Table, notes: Counter[str]) -> Numbers:
        """The numeric columns, with their gaps."""
        if file.matrix is None:
            if not self.width:
                return Numbers(np.empty((len(file), 0), np.float32), {}, {})
            cells = file.cells[self._found(file)[: self.width]]
            cells = cells.set_axis(self.numbers or cells.columns, axis=1)
            parsed = parse_numbers(cells, file.name, self.decimal, self.marks)
            return parsed._replace(values=matrices.as_float32(parsed.values, file.name))
        if self.columns:
            names = _listed([column.name for column in self.columns])
            raise dakit.UserError(f"{file.name}: give a table with the source's columns ({names}).")
        values = matrices.as_float32(file.matrix.values, file.name)
        if values.shape[1] != self.width:
            if not _has_open_width(file.matrix):
                raise self._wrong_width(file, values.shape[1])
            beyond = matrices.rows_with(np.abs, values[:, self.width :])
            notes["have features beyond the source's last, which are left out"] += int(beyond.sum())
            values.resize(values.shape[0], self.width)
        return Numbers(values, {}, {})

    def _encode(self, file: dakit.Table, notes: Counter[str]) -> Any:
        values, strays, _ = self._numbers(file, notes)
        for name, count in strays.items():
            notes[f"have something under {name!r} that is no number, and counts as missing"] += (
                count
            )
        gaps = matrices.rows_with(np.isnan, values)
        if self.flagged or gaps.any():
            values = matrices.impute(values, self.fill, self.flagged)
        if self.columns:
            parts = [values]
            for column, name in zip(self.columns, self._found(file)[self.width :], strict=True):
                cells = Cells.of(file.cells[name])
                parts.append(column.encode(cells, file.name, notes))
                gaps |= cells.missing()
            values = np.hstack(parts, dtype=np.float32)
        notes["have a missing cell"] += int(gaps.sum())
        return values

    def as_python(self, tables: Sequence[dakit.Table], reading: dakit.Reading) -> Any:
        """An array or sparse matrix for an array, and else a data frame with its numbers parsed.

        Ignored columns stay, since a column that is constant here may matter in another domain.
        """
        files = _files(tables)
        usable = np.delete(np.arange(sum(map(len, files))), list(reading.problems))
        if any(file.matrix is not None for file in files):
            return matrices.stack([self._numbers(file, Counter()).values for file in files])[usable]
        frames = [self._parsed(file) for file in files]
        return pd.concat(frames, ignore_index=True).iloc[usable].reset_index(drop=True)

    def _parsed(self, file: dakit.Table) -> pd.DataFrame:
        found = self._found(file)
        numbers = parse_numbers(
            file.cells[found[: self.width]], file.name, self.decimal, self.marks
        )
        parsed = dict(zip(found, numbers.values.T, strict=False))
        for column, name in zip(self.columns, found[self.width :], strict=True):
            if isinstance(column, Date):
                parsed[name] = column.times(Cells.of(file.cells[name]), file.name).to_numpy()
        return pd.DataFrame({name: parsed.get(name, cells) for name, cells in file.cells.items()})

    def sample(self, domain: str, classes: Sequence[int]) -> dakit.Table:
        """Five features: three tell the class, and two the domain."""
        shift = int(domain == "target")
        centres = np.c_[3 * np.eye(3)[list(classes)], np.full((len(classes), 2), 2 * shift)]
        values = np.random.default_rng(shift).normal(centres)
        return dakit.Table(domain, pd.DataFrame(index=range(len(classes))), dakit.Matrix(values))

    def exportable(self) -> "dakit.Script":
        settings = {name: value for name, value in self.state().items() if name != "guesses"}
        return dakit.Script(read_table, settings | {"decimal": self.decimal})

    def probes(self) -> list[dakit.Table]:
        return [varied_table(self.numbers, self.width, self.fill, self.columns)]

    def summarise(self, rows: dakit.Rows) -> dict[str, str]:
        return {"features": f"{rows.features.shape[1]:,}"}

    def show(self, rows: dakit.Rows, row: int) -> dict[str, str]:
        values, names = matrices.dense(rows.features[[row]])[0], rows.feature_names
        pairs = [f"{names[i] if names else i + 1}: {values[i]:g}" for i in np.flatnonzero(values)]
        return {"features": _listed(pairs)}


def _files(tables: Sequence[dakit.Table]) -> list[dakit.Table]:
    """One table for each file's chunks, with its columns' names as text."""
    files = []
    for _, group in groupby(tables, lambda t: (t.name, t.matrix and id(t.matrix))):
        chunks = list(group)
        file = chunks[0]
        if (matrix := file.matrix) is not None:
            if matrix.names and not sparse.issparse(matrix.values):
                cells = pd.DataFrame(matrix.values, columns=list(matrix.names))
                files += [replace(file, cells=cells, matrix=None)] * len(chunks)
            else:
                files += chunks
            continue
        names = pd.Index(list(map(str, file.cells.columns)), dtype=object)
        if names.has_duplicates:
            name = names[names.duplicated()][0]
            raise dakit.UserError(f"{file.name}: several columns are called {name}. Rename one.")
        cells = pd.concat([chunk.cells for chunk in chunks], ignore_index=True)
        files.append(replace(file, cells=cells.set_axis(list(map(str, cells.columns)), axis=1)))
    return files


def _aligned(file: dakit.Table, names: Collection[str]) -> pd.DataFrame:
    """The file's cells, under the first file's spelling of the names that they share."""
    spellings = {dakit.column_key(name): name for name in names if name not in file.cells}
    return file.cells.rename(
        columns=lambda name: name if name in names else spellings.pop(dakit.column_key(name), name)
    )


def _has_open_width(matrix: dakit.Matrix) -> bool:
    return sparse.issparse(matrix.values) and not matrix.states_width


def _listed(names: Collection[str]) -> str:
    shown = ", ".join(name[:40] or "(no name)" for name in list(names)[:_NAMES_SHOWN])
    more = len(names) - _NAMES_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown
