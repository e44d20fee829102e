"""The columns that become several features: categories, dates and side texts.

Each holds only what a saved run needs, as fields that JSON can hold.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

import dakit
from dakit_plugins.features.cells import Cells
from dakit_plugins.features.dates import Order, date_order, parse_dates

UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]|[^\s!-/:-@\[-`{{-~\u3000-\u303f\uff00-\uff0f{UNSPACED}]+")
"""In scripts without spaces, each character counts as a word."""
_WHOLE = re.compile(r"(?<=\d)\.0$")
CYCLE_DAYS = {"year": 365.2425, "week": 7, "day": 1}


def canonical(value: str) -> str:
    """A gap makes a data frame's 3 into 3.0, and spreadsheets write True as TRUE."""
    return value.title() if value.lower() in ("true", "false") else _WHOLE.sub("", value)


@dataclass(frozen=True)
class Category:
    """One feature for each common value, one for all the rare ones, and one for a gap."""

    role: ClassVar[str] = "category"
    name: str
    values: list[str]
    has_rare: bool
    has_gaps: bool

    @classmethod
    def fit(cls, name: str, cells: Cells, min_rows: int, max_values: int) -> Self:
        counts = cls._canonical(cells).counts()
        ranked = sorted(counts, key=lambda value: (-counts[value], value))[:max_values]
        common = sorted(value for value in ranked if counts[value] >= min_rows)
        return cls(name, common, len(common) < len(counts), bool(cells.missing().any()))

    @staticmethod
    def _canonical(cells: Cells) -> Cells:
        return replace(cells, values=list(map(canonical, cells.values)))

    def feature_names(self) -> list[str]:
        extras = ["(other)"] * self.has_rare + ["(missing)"] * self.has_gaps
        return [f"{self.name}={value}" for value in self.values + extras]

    def encode(self, cells: Cells, file: str, notes: Counter[str]) -> Any:
        other = len(self.values)
        exact = {value: place for place, value in enumerate(self.values)} | {"": other + 1}
        folded = {dakit.column_key(value): place for value, place in exact.items()}
        values = self._canonical(cells).values
        places = cells.by_row(
            [exact.get(v, folded.get(dakit.column_key(v), other)) for v in values], int
        )
        notes[f"have a rare or unseen value under {self.name!r}"] += int((places == other).sum())
        kept = np.flatnonzero([True] * other + [self.has_rare, self.has_gaps])
        return places[:, None] == kept


@dataclass(frozen=True)
class Date:
    """The place in the year, week and day, each as a point on a circle, and the time in years.

    The last needs a source that spans over a year: in less, a trend cannot be told from a season.
    """

    role: ClassVar[str] = "date"
    name: str
    order: Order | None
    mean_day: int = 0
    cycles: tuple[str, ...] = ()
    has_trend: bool = False
    has_gaps: bool = False

    @classmethod
    def fit(cls, name: str, cells: Cells, file: str, order: Order | None) -> Self:
        column = cls(name, date_order(cells.values, f"{file}, column {name!r}", order))
        days = column._days(cells, file)
        if not len(known := days[~np.isnan(days)]):
            raise dakit.UserError(f"{file}: column {name!r} holds no date such as 2020-12-31.")
        cycles = tuple(cycle for cycle, length in CYCLE_DAYS.items() if np.ptp(known % length))
        has_trend = bool(np.ptp(known) > CYCLE_DAYS["year"] or not cycles)
        return cls(
            name, column.order, round(known.mean()), cycles, has_trend, len(known) < len(days)
        )

    def times(self, cells: Cells, file: str) -> pd.DatetimeIndex:
        order = date_order(cells.values, f"{file}, column {self.name!r}", self.order)
        return parse_dates(cells.values, order)[cells.codes]

    def _days(self, cells: Cells, file: str) -> Any:
        return np.asarray((self.times(cells, file) - pd.Timestamp(2000, 1, 1)) / pd.Timedelta("1D"))

    def feature_names(self) -> list[str]:
        waves = [f"{cycle} {wave}" for cycle in self.cycles for wave in ("sine", "cosine")]
        parts = waves + ["years"] * self.has_trend + ["missing"] * self.has_gaps
        return [f"{self.name}: {part}" for part in parts]

    def encode(self, cells: Cells, file: str, notes: Counter[str]) -> Any:
        days = self._days(cells, file)
        note = f"have something under {self.name!r} that is no date, and counts as missing"
        notes[note] += int((np.isnan(days) & ~cells.missing()).sum())
        angles = [2 * np.pi * days / CYCLE_DAYS[cycle] for cycle in self.cycles]
        waves = [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
        years = (days - self.mean_day) / CYCLE_DAYS["year"]
        parts = waves + [years] * self.has_trend + [np.isnan(days)] * self.has_gaps
        return np.nan_to_num(np.column_stack(parts))


@dataclass(frozen=True)
class Text:
    """Which of `width` hashed buckets of words a text touches. No word is saved."""

    role: ClassVar[str] = "text"
    name: str
    width: int

    def feature_names(self) -> list[str]:
        return [f"{self.name}: words {bucket}" for bucket in range(self.width)]

    def encode(self, cells: Cells, file: str, notes: Counter[str]) -> Any:
        from sklearn.feature_extraction.text import HashingVectorizer

        hashing = HashingVectorizer(
            token_pattern=WORD.pattern, n_features=self.width, alternate_sign=False, norm=None
        )
        return (hashing.transform(cells.values or [""]) > 0).toarray()[cells.codes]


Column = Category | Date | Text
COLUMNS: dict[str, type[Column]] = {"category": Category, "date": Date, "text": Text}
