"""A column of any type as text, so that a data frame and its file are read alike."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

import dakit

_PLACEHOLDERS = {"?", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}"}


def cleaned(cell: str) -> str:
    """Without surrounding spaces; empty if it stands for a missing value."""
    text = cell.strip()
    return "" if dakit.is_missing(text) or text in _PLACEHOLDERS else text


@dataclass(frozen=True)
class Cells:
    """Each distinct value of a column once, so that it is parsed once."""

    values: list[str]
    """Without surrounding spaces. A missing value is empty."""
    codes: Any
    """Each row's place in `values`."""

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        if column.dtype == object:
            column = column.map(dakit.cell_text)
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        return cls([cleaned(dakit.cell_text(value)) for value in distinct.tolist()], codes)

    def counts(self) -> dict[str, int]:
        """How many rows hold each value that is not missing."""
        counts: dict[str, int] = {}
        for value, count in zip(self.values, np.bincount(self.codes).tolist(), strict=True):
            if value:
                counts[value] = counts.get(value, 0) + count
        return counts

    def missing(self) -> Any:
        """Whether each row lacks a value."""
        return self.by_row([not value for value in self.values], bool)

    def by_row(self, by_value: Any, dtype: type = float) -> Any:
        """Spreads one result for each distinct value over the rows."""
        return np.asarray(by_value, dtype)[self.codes]
