"""CSV and its relatives."""

import csv
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from statistics import median_low

import pandas as pd

import dakit
from dakit_plugins.readers.grids import ROWS_ABOVE_HEADER, Line, header_fit, tables

DELIMITERS = "\t;|,"
# The core refuses long texts with a better message than the csv module's.
csv.field_size_limit(max(csv.field_size_limit(), 20_000_000))


class Delimited(dakit.Reader):
    """A table with commas, semicolons, tabs or bars between its cells."""

    suffixes = {".csv", ".tsv"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        # With one column no delimiter shows, and the ending decides.
        usual = "," if ".csv" in file.suffixes else "\t"
        delimiter = max(DELIMITERS, key=lambda d: (*_fit(file, d, names), d == usual))
        lines = _lines(file, delimiter)
        if delimiter == "\t" and not _well_quoted(file, delimiter):
            # Tab-separated files are often written with no quoting at all.
            lines = enumerate((line.rstrip("\n").split("\t") for line in file.lines()), 1)
        return tables(file, lines, names)


def _fit(file: dakit.DataFile, delimiter: str, names: Collection[str]) -> tuple[int, int]:
    """How well a delimiter brings out a header or, without one, how evenly it splits the rows."""
    top: list[list[str]] = []
    with suppress(dakit.UserError):
        top.extend(
            cells for _, cells in islice(_lines(file, delimiter), ROWS_ABOVE_HEADER) if cells
        )
    fit, cells = max(((header_fit(cells, names), len(cells)) for cells in top), default=(0, 0))
    if fit or not top:
        return fit, cells
    usual = median_low(map(len, top))
    # Decimal commas split the rows evenly too, so commas lose a tie.
    return 0, (usual > 1) * (2 * sum(len(cells) == usual for cells in top) - (delimiter == ","))


def _well_quoted(file: dakit.DataFile, delimiter: str) -> bool:
    with suppress(dakit.UserError):
        deque(_lines(file, delimiter), maxlen=0)
        return True
    return False


def _lines(file: dakit.DataFile, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(
        file.lines(), delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t"
    )
    start = 1
    try:
        for cells in reader:
            yield start, [dakit.from_text(cell) for cell in cells]
            start = reader.line_num + 1
    except csv.Error as error:
        cause = f"a quoted cell is not closed properly ({error}). Double the quotes inside it."
        raise file.error(start, cause) from error
