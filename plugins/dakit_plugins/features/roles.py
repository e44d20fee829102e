"""Guesses what each column of a table holds, from its name and its values."""

import re
from typing import Any

import numpy as np
import pandas as pd

from dakit_plugins.features.cells import Cells
from dakit_plugins.features.columns import UNSPACED, WORD
from dakit_plugins.features.dates import is_date
from dakit_plugins.features.numbers import BOOLEANS, is_number, plain_numbers

IGNORED = {
    "identifier": "ignored as identifiers",
    "constant": "ignored as constant",
    "empty": "ignored as empty",
    "rare": "ignored, since no value is common",
    "ignore": "ignored as asked",
}
"""The roles that give no feature, with the words that the user is shown."""

_ROW_NAME = re.compile(r"|id|index|idx|uuid|unnamed: \d+", re.IGNORECASE)
_CODE_NAME = re.compile(r".*(?:[a-z]I[dD]|(?i:[-_ .]id))|(?i:id[-_ .].*)")
_SERIAL_NAME = re.compile(
    r"(?:.*[-_ .])?(?:no\.?|nr|key|row|serial|name|#)|(?:row|record|case|serial)[-_ .]?num(?:ber)?",
    re.IGNORECASE,
)
_PHRASE = re.compile(rf"[\s{UNSPACED}]")
_NEARLY_ALL = 0.95
_ROWS_TO_JUDGE = 20
"""With fewer rows, values that all differ are no sign of an identifier."""


def guess_roles(cells: pd.DataFrame) -> dict[str, str]:
    """For each column: `number`, `boolean`, `category`, `date`, `text` or a key of `IGNORED`."""
    values, plain = plain_numbers(cells)
    known = ~np.isnan(values)
    simple = plain & known.any(0)
    roles = {}
    for place, (name, dtype) in enumerate(zip(cells.columns, cells.dtypes, strict=True)):
        if not simple[place] or isinstance(dtype, pd.CategoricalDtype):
            roles[name] = _role(name, cells[name], not place)
        elif dtype.kind == "b":
            roles[name] = "boolean"
        elif not place or _named_like_identifier(name):
            roles[name] = _code_role(name, values[known[:, place], place], not place) or "number"
        else:
            roles[name] = "number"
    numeric = [place for place, role in enumerate(roles.values()) if role in ("number", "boolean")]
    # A table of only numbers keeps its width, as an array does.
    if {"category", "date", "text"} & set(roles.values()):
        for name in cells.columns[numeric]:
            if cells[name].nunique(dropna=False) == 1:
                roles[name] = "constant"
    return roles


def _named_like_identifier(name: str) -> bool:
    return any(form.fullmatch(name.strip()) for form in (_ROW_NAME, _CODE_NAME, _SERIAL_NAME))


def _role(name: str, column: pd.Series, first: bool) -> str:
    cells = Cells.of(column)
    if not (counts := cells.counts()):
        return "empty"
    if all(value.lower() in BOOLEANS for value in counts):
        return "boolean"
    if list(counts.values()) == [len(column)] and not is_number(next(iter(counts))):
        return "constant"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if column.dtype.kind in "iufm" or _mostly(is_number, counts):
        if column.dtype.kind == "m" or not (first or _named_like_identifier(name)):
            return "number"
        numbers = pd.to_numeric(list(counts), errors="coerce")
        values = np.repeat(numbers, list(counts.values()))
        return _code_role(name, values, first) or "number"
    if _mostly(is_date, counts):
        return "date"
    return _word_role(name, counts)


def _mostly(test: Any, counts: dict[str, int]) -> bool:
    """Whether the values that fail the test are strays: few rows, or few words among many."""
    failing = [count for value, count in counts.items() if not test(value)]
    share = sum(failing) / sum(counts.values())
    return share <= 1 - _NEARLY_ALL or 4 * len(failing) <= len(counts)


def _code_role(name: str, values: Any, first: bool) -> str | None:
    """The role of whole numbers that name rows or groups, and measure nothing."""
    if not (np.isfinite(values).all() and (values == np.round(values)).all()):
        return None
    if _ROW_NAME.fullmatch(name.strip()):
        return "identifier"
    distinct = len(np.unique(values)) / len(values)
    if _CODE_NAME.fullmatch(name.strip()):
        return "identifier" if distinct > 0.5 else "category"
    counts_rows = first and values[0] in (0, 1) and (np.diff(values) == 1).all()
    serial = _SERIAL_NAME.fullmatch(name.strip()) and distinct == 1
    return "identifier" if len(values) >= _ROWS_TO_JUDGE and (counts_rows or serial) else None


def _word_role(name: str, counts: dict[str, int]) -> str:
    rows = sum(counts.values())
    unrepeated = sum(count == 1 for count in counts.values()) / rows
    if _ROW_NAME.fullmatch(name.strip()) or (_named_like_identifier(name) and unrepeated > 0.5):
        return "identifier"
    phrases = [value for value in counts if _PHRASE.search(value)]
    if 2 * len(phrases) > len(counts):
        words = np.mean([len(WORD.findall(value)) for value in phrases])
        if unrepeated > 0.5 or (words >= 4 and len(counts) > _ROWS_TO_JUDGE):
            return "text"
    return "identifier" if unrepeated >= _NEARLY_ALL and rows >= _ROWS_TO_JUDGE else "category"
