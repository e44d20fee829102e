"""Finds the table in a grid of cells, as people lay one out."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from statistics import median_low

import pandas as pd

import dakit

log = logging.getLogger(__name__)

ROWS_ABOVE_HEADER = 30
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?\s*")

Line = tuple[int, list[str]]
"""A row's number in its file, and its cells."""


def header_fit(cells: Iterable[str], names: Collection[str]) -> int:
    """How many of the sought columns a row names."""
    keys = set(map(dakit.column_key, cells))
    return sum(not key.isdecimal() for key in keys.intersection(names))


def asked_by_number(names: Collection[str]) -> bool:
    return any(name.isdecimal() for name in names)


def only_numbers(cells: list[str]) -> bool:
    return bool(cells) and all(_NUMBER.fullmatch(c) or dakit.is_missing(c) for c in cells)


def filled_lines(file: dakit.DataFile) -> list[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    return [(n, line) for n, line in enumerate(file.text.split("\n"), 1) if line.strip()]


def in_chunks(
    rows: Iterator[list[str]] | Iterator[dict[str, str]], columns: list[str] | None = None
) -> Iterator[pd.DataFrame]:
    """At least one table. Rows are numbered through all of them, and no column goes away."""
    start, seen = 0, pd.Index([])
    while (chunk := list(islice(rows, dakit.Reader.CHUNK_ROWS))) or not start:
        table = pd.DataFrame(chunk, range(start, start + len(chunk)), columns, dtype=str)
        if columns is None:
            seen = seen.union(table.columns, sort=False)
            table = table.reindex(columns=seen).astype(str).fillna("")
        yield table
        start += dakit.Reader.CHUNK_ROWS


def tables(
    file: dakit.DataFile, lines: Iterable[Line], names: Collection[str]
) -> Iterator[pd.DataFrame]:
    """The rows under the header. What is skipped is counted, and said at the end."""
    lines, top = iter(lines), []
    filled: list[Line] = []
    for line in lines:
        top.append(line)
        if _extent(line[1]):
            filled.append(line)
        if len(filled) == ROWS_ABOVE_HEADER:
            break
    if not filled:
        raise file.empty()
    place, is_header = _first_row(filled, names)
    first_number, first = filled[place]
    width = len(first) if is_header else max(len(cells) for _, cells in filled[place:])
    header = first if is_header else [str(number + 1) for number in range(width)]
    if not is_header and not asked_by_number(names):
        log.info("%s has no header, so its columns are numbered from 1.", file.name)
    elif is_header and asked_by_number(names):
        log.info("%s: line %d is taken as the header.", file.name, first_number)
    skipped = Counter({"above the table": place})
    # In a single column, an empty row or the column's name may well be a text.
    several_columns = width > 1
    start = first_number + is_header if is_header or place else 0

    def rows() -> Iterator[list[str]]:
        for number, cells in chain((line for line in top if line[0] >= start), lines):
            if len(cells) != width:
                if _extent(cells) > width:
                    raise file.error(
                        number,
                        f"this row has {len(cells)} cells under {width} columns. "
                        "Put quotes around a text that holds the separator.",
                    )
                cells = (cells + [""] * width)[:width]
            if several_columns and not any(map(str.strip, cells)):
                skipped["empty"] += 1
            elif several_columns and is_header and cells == header:
                skipped["repeating the header"] += 1
            else:
                yield cells

    columns = _distinct(header)
    unused = [name for name in columns if not name.strip()]
    for table in in_chunks(rows(), columns):
        unused = [name for name in unused if not table[name].any()]
        yield table.drop(columns=unused) if unused else table
    if counts := [f"{count:,} {why}" for why, count in skipped.items() if count]:
        log.warning("%s: rows skipped: %s.", file.name, ", ".join(counts))


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def _first_row(top: list[Line], names: Collection[str]) -> tuple[int, bool]:
    """Where the table starts among the first filled rows, and whether that row is a header."""
    rows = [cells for _, cells in top]
    sizes = [sum(map(bool, cells)) for cells in rows]
    # A title has fewer cells than the header, even if it happens to read "Text".
    fits = [(_header_fit_at(top, sizes, n, names), sizes[n] > 1) for n in range(len(top))]
    if max(fits)[0]:
        return fits.index(max(fits)), True
    if asked_by_number(names):
        return 0, False
    usual = median_low(map(_extent, rows))
    if len(rows) < 4:
        usual = max(map(_extent, rows))
    place = next(n for n, cells in enumerate(rows) if 2 * _extent(cells) > usual)
    return place, not _is_data(rows[place], rows[place + 1 :])


def _header_fit_at(top: list[Line], sizes: list[int], place: int, names: Collection[str]) -> int:
    """One sought name makes no header of a row that could be data, such as `slow keyboard,text`."""
    number, cells = top[place]
    if (fit := header_fit(cells, names)) != 1:
        return fit
    if place and max(sizes[:place]) >= sizes[place] and top[place - 1][0] == number - 1:
        return 0
    if asked_by_number(names) and len(cells) > 1:
        repeated = any(header_fit(below, names) for _, below in top[place + 1 :])
        return int(not repeated and all(len(cell.split()) < 2 for cell in cells))
    return 1


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a first row holds numbers, and besides them only values that come again."""
    if cells[cells[0] == "" :] == [str(number) for number in range(len(cells) - (cells[0] == ""))]:
        # These are the names that pandas gives to columns that have none.
        return False
    return any(map(_NUMBER.fullmatch, cells)) and all(
        only_numbers([cell]) or any(row[place : place + 1] == [cell] for row in below)
        for place, cell in enumerate(cells)
    )


def _distinct(header: list[str]) -> list[str]:
    """A repeated name gets spaces behind it. If it is one that dakit needs, the core says so."""
    names: dict[str, None] = {}
    for name in map(str.strip, header):
        while name in names:
            name += " "
        names[name] = None
    return list(names)
