"""How an export reads a table: as `FeatureTable` does, but with NumPy alone."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

import dakit
from dakit_plugins.features.cells import cleaned
from dakit_plugins.features.columns import CYCLE_DAYS, WORD, canonical
from dakit_plugins.features.dates import TIME, ZONE, date_order, is_date
from dakit_plugins.features.matching import match_columns
from dakit_plugins.features.numbers import choose_readings, value_readings

_TABLE = "The table"
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], "sept" * (number == 9))
}


def read_table(
    table: Any,
    folder: Path,
    numbers: list[str],
    width: int,
    fill: list[float],
    flagged: list[int],
    marks: dict[str, Any],
    decimal: Any,
    columns: list[dict[str, Any]],
) -> dict[str, Any]:
    """`features` are the numbers with their gaps filled, a mark for each `flagged` one's gaps,
    and then the features of each of the other `columns`."""
    if isinstance(table, dict):
        wanted = numbers + [column["name"] for column in columns]
        found = match_columns(wanted, table, _TABLE, "the source has")
        found = found or [name for name in table if dakit.column_key(name) != "label"]
        named = zip(numbers if wanted else found, found, strict=False)
        rows = len(next(iter(table.values()), ()))
        values = _numbers({own: table[name] for own, name in named}, rows, decimal, marks)
        others = [
            _ENCODERS[column["role"]](*_distinct(table[name]), column)
            for column, name in zip(columns, found[len(numbers) :], strict=False)
        ]
    elif columns:
        raise dakit.UserError(f"Give a table with named columns, such as {columns[0]['name']}.")
    elif hasattr(table, "tocsr"):
        values, others = table.tocsr().astype(np.float32), []
        # The source was sparse, and such files often end at their last feature that is not zero.
        if not fill:
            values.resize(values.shape[0], width)
        if values.shape[1] == width and not flagged and np.isfinite(values.data).all():
            return {"features": values}
        values = values.toarray()
    else:
        values, others = np.asarray(table, float), []
    if values.ndim != 2 or values.shape[1] != width:
        raise dakit.UserError(f"Give rows of {width} features, not the shape {values.shape}.")
    gaps = np.isnan(values)
    with np.errstate(over="ignore"):
        parts = [np.where(gaps, fill or 0, values), gaps[:, flagged], *others]
        features = np.hstack(parts, dtype=np.float32)
    for row in np.flatnonzero(np.isinf(features).any(1)):
        raise dakit.UserError(f"Row {row + 1} cannot be predicted: a feature is infinite.")
    return {"features": features}


def _distinct(cells: Sequence[Any]) -> tuple[list[str], Any]:
    """Each value once, with a missing one empty; and each row's place among them."""
    places: dict[str, int] = {}
    texts = cells if set(map(type, cells)) <= {str} else map(dakit.cell_text, cells)
    codes = np.array([places.setdefault(text, len(places)) for text in texts], int)
    return list(map(cleaned, places)), codes


def _numbers(columns: Mapping[str, Any], rows: int, stated: Any, usual: dict[str, Any]) -> Any:
    both = np.empty((2, rows, len(columns)))
    if "comma" not in (stated, *usual.values()):
        with suppress(ValueError):
            for place, cells in enumerate(columns.values()):
                both[0, :, place] = _readings(cells, _plain_numbers)
            return both[0]
    for place, cells in enumerate(columns.values()):
        both[:, :, place] = _readings(cells, value_readings)
    return choose_readings(both, columns, _TABLE, stated, usual)[0]


def _readings(cells: Sequence[Any], read: Callable[[list[str]], Any]) -> Any:
    """Only text is read: a typed 1.234 is that, whatever marks decimals."""
    types = set(map(type, cells))
    if any(issubclass(each, timedelta) for each in types):
        return [cell.total_seconds() if isinstance(cell, timedelta) else np.nan for cell in cells]
    if not any(issubclass(each, str) for each in types):
        with suppress(TypeError):
            return np.array(cells, float)
        with suppress(ValueError):
            return _plain_numbers(list(map(dakit.cell_text, cells)))
    values, codes = _distinct(cells)
    return read(values)[codes].T


def _plain_numbers(values: list[str]) -> Any:
    # Python would take 2024_01 for a number.
    return np.array([float(value.replace("_", "!") or "nan") for value in values])


def _category(values: list[str], codes: Any, column: Mapping[str, Any]) -> Any:
    other = len(column["values"])
    exact = {value: place for place, value in enumerate(column["values"])} | {"": other + 1}
    folded = {dakit.column_key(value): place for value, place in exact.items()}
    places = [exact.get(v, folded.get(dakit.column_key(v), other)) for v in map(canonical, values)]
    kept = np.flatnonzero([True] * other + [column["has_rare"], column["has_gaps"]])
    return np.array(places, int)[codes, None] == kept


def _date(values: list[str], codes: Any, column: Mapping[str, Any]) -> Any:
    order = date_order(values, f"Column {column['name']!r}", column["order"])
    days = np.array([days_since_2000(value, order == "day-first") for value in values])[codes]
    angles = [2 * np.pi * days / CYCLE_DAYS[cycle] for cycle in column["cycles"]]
    parts = [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
    parts += [(days - column["mean_day"]) / CYCLE_DAYS["year"]] * column["has_trend"]
    return np.nan_to_num(np.column_stack(parts + [np.isnan(days)] * column["has_gaps"]))


def days_since_2000(value: str, day_first: bool) -> float:
    """NaN for a value that is no date."""
    value = ZONE.sub("", value).lower()
    value = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", value)
    if not (is_date(value) and (match := re.fullmatch(f"(.*?)({TIME})", value, re.IGNORECASE))):
        return np.nan
    numbers, word = re.findall(r"\d+", match[1]), re.search("[a-z]+", match[1])
    if word:
        year, month, day = numbers[-1], _MONTHS.get(word[0], 0), [*numbers[:-1], 1][0]
    elif len(numbers[0]) == 4:
        year, month, day = [*numbers, 1][:3]
    else:
        year, (month, day) = numbers[2], numbers[1::-1] if day_first else numbers[:2]
    # A year of two digits is the one that lies within 50 years of this one.
    earliest = datetime.now().year - 50
    year = int(year) if len(year) > 2 else earliest + (int(year) - earliest) % 100
    hour, minute, second = [*map(float, re.findall(r"[\d.]+", match[2])), 0, 0, 0][:3]
    if value.endswith(("am", "pm")) and hour <= 12:
        hour = hour % 12 + 12 * value.endswith("pm")
    try:
        time = datetime(year, int(month), int(day), int(hour), int(minute), int(second))
    except ValueError:
        return np.nan
    return (time + timedelta(seconds=second % 1) - datetime(2000, 1, 1)) / timedelta(1)


def _side_text(values: list[str], codes: Any, column: Mapping[str, Any]) -> Any:
    touched = np.zeros((len(values), column["width"]), bool)
    for buckets, value in zip(touched, values, strict=True):
        buckets[[abs(murmur_hash(word)) % len(buckets) for word in WORD.findall(value.lower())]] = 1
    return touched[codes]


@lru_cache(maxsize=100_000)
def murmur_hash(word: str) -> int:
    """MurmurHash3 (Appleby 2011) in 32 signed bits with seed 0, as scikit-learn hashes words."""
    content, state, mask = word.encode(), 0, 2**32 - 1
    for start in range(0, len(content), 4):
        block = int.from_bytes(content[start : start + 4], "little") * 0xCC9E2D51 & mask
        state ^= (block << 15 | block >> 17) * 0x1B873593 & mask
        if start + 4 <= len(content):
            state = ((state << 13 | state >> 19) * 5 + 0xE6546B64) & mask
    state ^= len(content)
    state = (state ^ state >> 16) * 0x85EBCA6B & mask
    state = (state ^ state >> 13) * 0xC2B2AE35 & mask
    state ^= state >> 16
    return state - (state >> 31 << 32)


_ENCODERS = {"category": _category, "date": _date, "text": _side_text}
