"""Finds the table in a grid of cells, as people lay one out."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

import pandas as pd

import dakit

ROWS_ABOVE_HEADER = 30
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*")

Line = tuple[int, list[str]]
"""A row's number in its file, and its cells."""


def header_fit(cells: Iterable[str], names: Collection[str]) -> int:
    """How many of the sought columns a row names."""
    keys = {" ".join(cell.split()).casefold() for cell in cells}
    return sum(not key.isdecimal() for key in keys.intersection(names))


def in_chunks(
    rows: Iterator[list[str]] | Iterator[dict[str, str]], columns: list[str] | None = None
) -> Iterator[pd.DataFrame]:
    """At least one table. Rows are numbered through all of them."""
    start = 0
    while (chunk := list(islice(rows, dakit.Reader.CHUNK_ROWS))) or not start:
        yield pd.DataFrame(chunk, range(start, start + len(chunk)), columns, dtype=str).fillna("")
        start += dakit.Reader.CHUNK_ROWS


def tables(
    file: dakit.DataFile, lines: Iterable[Line], names: Collection[str]
) -> Iterator[pd.DataFrame]:
    """The rows under the header, less empty rows and repeats of the header."""
    filled = ((number, cells) for number, cells in lines if "".join(cells).strip())
    if not (top := list(islice(filled, ROWS_ABOVE_HEADER))):
        raise file.empty()
    header, start = _header([cells for _, cells in top], names)

    def rows() -> Iterator[list[str]]:
        for number, cells in chain(top[start:], filled):
            if len(cells) != len(header):
                if "".join(cells[len(header) :]).strip():
                    raise file.error(
                        number,
                        f"this row has {len(cells)} cells under {len(header)} columns. "
                        "Put quotes around a text that holds the separator.",
                    )
                cells = (cells + [""] * len(header))[: len(header)]
            if cells != header or not start:
                yield cells

    for table in in_chunks(rows(), _distinct(header)):
        yield table.drop(columns=[c for c in table if not c.strip() and not table[c].any()])


def _header(top: list[list[str]], names: Collection[str]) -> tuple[list[str], int]:
    """The columns' names, and the first row under them. Without a header they are numbered."""
    # A title has fewer cells than the header, even if it happens to read "Text".
    fits = [(header_fit(cells, names), sum(map(bool, cells)) > 1) for cells in top]
    best = fits.index(max(fits))
    numbered = [str(number) for number in range(len(top[best]) + 1)]
    asked_by_number = any(name.isdecimal() for name in names)
    only_numbers = all(map(_NUMBER.fullmatch, top[best])) and top[best] != numbered[:-1]
    if not fits[best][0] and (asked_by_number or only_numbers):
        return numbered[1:], 0
    return top[best], best + 1


def _distinct(header: list[str]) -> list[str]:
    """A repeated name gets spaces behind it. If it is one that dakit needs, the core says so."""
    names: dict[str, None] = {}
    for name in map(str.strip, header):
        while name in names:
            name += " "
        names[name] = None
    return list(names)
