"""CSV and its relatives."""

import csv
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice

import pandas as pd

import dakit

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
# The core refuses long texts with a better message than the csv module's.
csv.field_size_limit(2**31 - 1)

Line = tuple[int, list[str]]


def _is_header(cells: Iterable[str], text_columns: Collection[str]) -> bool:
    return any(" ".join(cell.split()).casefold() in text_columns for cell in cells)


def to_table(
    file: dakit.DataFile, lines: list[Line], text_columns: Collection[str]
) -> pd.DataFrame:
    """The rows under the header. Where columns are asked for by number, there may be none."""
    lines = [(number, cells) for number, cells in lines if "".join(cells).strip()]
    if not lines:
        raise dakit.UserError(f"{file.name} is empty.")
    top = lines[:_ROWS_ABOVE_HEADER]
    names = [name for name in text_columns if not name.isdecimal()]
    if found := [i for i, (_, cells) in enumerate(top) if _is_header(cells, names)]:
        # A title that happens to read "Text" has fewer cells than the header.
        start = max(found, key=lambda i: sum(map(bool, top[i][1])) > 1)
    elif len(names) < len(text_columns) and not _is_header(top[0][1], [*names]):
        lines.insert(start := 0, (0, [str(n + 1) for n in range(len(lines[0][1]))]))
    else:
        return pd.DataFrame(columns=max((cells for _, cells in top[:5]), key=len))
    header = lines[start][1]
    for number, cells in lines[start + 1 :]:
        if "".join(cells[len(header) :]).strip():
            raise file.error(
                number,
                f"this row has {len(cells)} cells under {len(header)} columns. "
                "Put quotes around a text that holds the separator.",
            )
    padding = [""] * len(header)
    rows = [(cells + padding)[: len(header)] for _, cells in lines[start + 1 :] if cells != header]
    table = pd.DataFrame(rows, columns=_distinct(header), dtype=str)
    return table.drop(columns=[c for c in table if not c and not table[c].any()])


def _distinct(header: list[str]) -> list[str]:
    """A repeated name gets spaces behind it. If it is one that dakit needs, the core says so."""
    names: dict[str, None] = {}
    for name in map(str.strip, header):
        while name in names:
            name += " "
        names[name] = None
    return list(names)


class Delimited(dakit.Reader):
    """A table with commas, semicolons, tabs or bars between its cells."""

    suffixes = {".csv", ".tsv"}

    def read(self, file: dakit.DataFile, text_columns: Collection[str]) -> pd.DataFrame:
        delimiter = max(_DELIMITERS, key=lambda d: self._fit(file, d, text_columns))
        try:
            lines = list(self._lines(file, delimiter))
        except dakit.UserError:
            if delimiter != "\t":
                raise
            # Tab-separated files are often written with no quoting at all.
            lines = list(enumerate((line.split("\t") for line in file.text.split("\n")), 1))
        return to_table(file, lines, text_columns)

    def _fit(
        self, file: dakit.DataFile, delimiter: str, text_columns: Collection[str]
    ) -> tuple[int, int]:
        """How many cells a delimiter gives to the header, and to the first rows."""
        top: list[list[str]] = []
        with suppress(dakit.UserError):
            for _, cells in islice(self._lines(file, delimiter), _ROWS_ABOVE_HEADER):
                top.append(cells)
        headers = [len(cells) for cells in top if _is_header(cells, text_columns)]
        if headers:
            return max(headers), 0
        return 0, min(map(len, filter(None, top)), default=0)

    def _lines(self, file: dakit.DataFile, delimiter: str) -> Iterator[Line]:
        reader = csv.reader(
            StringIO(file.text),
            delimiter=delimiter,
            strict=True,
            skipinitialspace=delimiter != "\t",
        )
        start = 1
        try:
            for cells in reader:
                yield start, [dakit.from_text(cell) for cell in cells]
                start = reader.line_num + 1
        except csv.Error as error:
            cause = f"a quoted cell is not closed properly ({error}). Double the quotes inside it."
            raise file.error(start, cause) from error
