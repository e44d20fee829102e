"""Numbers as people write them: with either decimal mark, thousands marks and units of money."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import isnan, nan
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

import dakit
from dakit_plugins.features.cells import Cells

Mark = Literal["point", "comma"]

BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_CURRENCY = re.compile(r"\s*(?:(?:US|[ACR])?\$|[£¥\u20a0-\u20bf]|USD|EUR|GBP|CHF)\s*")
_GROUP_GAP = re.compile(r"(?<=\d)[ '\u2019\u00a0\u202f](?=\d{3}(?!\d))")
_WITH_POINT = re.compile(
    r"[-+]?(?:(?:(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
    r"|inf(?:inity)?)",
    re.IGNORECASE,
)
_PLAIN_FORMS = {0x2212: "-"} | {wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)}
"""The minus sign and full-width characters, as ASCII."""
_SWAP_MARKS = str.maketrans(",.", ".,")


class Numbers(NamedTuple):
    values: Any
    """[rows, columns], with NaN for a cell that is missing or is no number."""
    strays: dict[str, int]
    """How many cells of a column are neither a number nor missing."""
    marks: dict[str, Mark]
    """The decimal mark taken in each column that has a cell such as `1,234`."""


def readings(cell: str) -> tuple[float, float]:
    """A cell's value if a point marks decimals, and if a comma does; NaN where it has none."""
    bare, priced = _CURRENCY.subn("", cell.translate(_PLAIN_FORMS), count=1)
    if bare[:1] == "(" and bare[-1:] == ")":
        bare = f"-{bare[1:-1]}"
    bare = _GROUP_GAP.sub("", bare.removesuffix("%").rstrip())
    point, comma = (
        float(form.replace(",", "")) if _WITH_POINT.fullmatch(form) else nan
        for form in (bare, bare.translate(_SWAP_MARKS))
    )
    if priced and abs(point - comma) > 0 and "," in bare:
        # Money does not have three decimals.
        return point, nan
    return point, comma


def is_number(cell: str) -> bool:
    return not all(map(isnan, readings(cell)))


def plain_numbers(cells: pd.DataFrame) -> tuple[Any, Any]:
    """The quick way: the cells as numbers, and which columns that worked for.

    It works for a column whose cells are all empty or numbers as Python writes them.
    """
    plain = np.array([dtype.kind in "biuf" for dtype in cells.dtypes], bool)
    if plain.all():
        return cells.to_numpy(float, na_value=np.nan), plain
    values = np.empty(cells.shape, order="F")
    values[:, plain] = cells.loc[:, plain].to_numpy(float, na_value=np.nan)
    for place in np.flatnonzero([dtype.kind == "O" for dtype in cells.dtypes]):
        with suppress(ValueError, TypeError):
            texts = cells.iloc[:, place].tolist()
            values[:, place] = [text or "nan" for text in texts] if "" in texts else texts
            # Python would take 2024_01 for a number.
            plain[place] = "_" not in "".join(texts)
    return values, plain


def parse_numbers(
    cells: pd.DataFrame, file: str, stated: Mark | None, usual: Mapping[str, Mark]
) -> Numbers:
    """Reads every column as numbers.

    A cell such as `1,234` follows the `stated` mark; else the other cells of its column, then
    those of its table, and then the mark that was `usual` for its column in the source.
    """
    values: Any
    values, plain = plain_numbers(cells)
    expects_commas = "comma" in (stated, *usual.values())
    if plain.all() and not expects_commas:
        return Numbers(values, {}, {})
    both, strays = np.stack([values, values]), {}

    def read_closely(places: Any) -> None:
        for place in np.flatnonzero(places):
            both[:, :, place], strays[cells.columns[place]] = _column_readings(cells.iloc[:, place])

    read_closely(~plain)
    # Where a comma may mark decimals, a plain 1.234 is no longer plain, and a plain 1.5 is a clue.
    if expects_commas or (~np.isnan(both[1]) & (both[0] != both[1])).any():
        read_closely(plain)
    values, marks = choose_readings(both, dict(cells.items()), file, stated, usual)
    return Numbers(values, {name: count for name, count in strays.items() if count}, marks)


def choose_readings(
    both: Any, columns: Mapping[str, Any], file: str, stated: Mark | None, usual: Mapping[str, Mark]
) -> tuple[Any, dict[str, Mark]]:
    """From the [2, rows, columns] readings of the cells to `Numbers.values` and `.marks`."""
    (point, comma), names = both, list(columns)
    shown: dict[Mark, Any] = {
        "point": (~np.isnan(point) & np.isnan(comma)).any(0),
        "comma": (np.isnan(point) & ~np.isnan(comma)).any(0),
    }
    with np.errstate(invalid="ignore"):
        unclear = np.abs(point - comma) > 0
    values, marks = np.where(np.isnan(point), comma, point), {}
    for place in np.flatnonzero(unclear.any(0)).tolist():
        name, rows = names[place], unclear[:, place]
        found = [mark for mark in shown if shown[mark][place]]
        found = found or [mark for mark in shown if shown[mark].any()]
        mark = stated or (found[0] if len(found) == 1 else usual.get(name))
        with_comma = rows & (np.abs(comma[:, place]) < np.abs(point[:, place]))
        if mark is None and with_comma.any():
            cell = list(columns[name])[with_comma.argmax()]
            raise dakit.UserError(
                f"{file}: in column {name!r}, does the comma in {cell} "
                "mark decimals or thousands? Save the numbers with decimal points and no "
                "thousands marks, or add modality.decimal=comma or modality.decimal=point."
            )
        if mark == "comma":
            values[rows, place] = comma[rows, place]
        if mark == "comma" or with_comma.any():
            marks[name] = mark or "point"
    return values, marks


def value_readings(values: Sequence[str]) -> Any:
    """[values, 2]: `readings`, with words for true and false as 1 and 0."""
    pairs = [(BOOLEANS[v.lower()],) * 2 if v.lower() in BOOLEANS else readings(v) for v in values]
    return np.reshape(pairs, (-1, 2))


def _column_readings(column: pd.Series) -> tuple[Any, int]:
    """Both readings of each row, and the number of rows that hold something else."""
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan), 0
    cells = Cells.of(column)
    both = cells.by_row(value_readings(cells.values)).T
    return both, int((np.isnan(both).all(0) & ~cells.missing()).sum())
