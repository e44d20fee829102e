"""Files of one text a line, and the other things that are saved as `.txt`."""

import logging
import re
from collections.abc import Collection, Iterator

import pandas as pd

import dakit
from dakit_plugins.readers.aspects import PyabsaInference, ThreeLine, Triplets
from dakit_plugins.readers.delimited import (
    Delimited,
    find_delimiter,
    first_rows,
    without_comment_mark,
)
from dakit_plugins.readers.grids import (
    ROWS_ABOVE_HEADER,
    asked_by_number,
    header_fit,
    in_chunks,
    only_numbers,
    tables,
)

log = logging.getLogger(__name__)


class FastText(dakit.Reader):
    """fastText's `__label__pos the text`. A line without a label is unlabelled."""

    suffixes = {".ft", ".fasttext"}
    SIGN = re.compile(r"(?<!\S)__label__(\S+)[ \t]?")

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        return in_chunks(self._rows(file), ["text", "label"])

    def _rows(self, file: dakit.DataFile) -> Iterator[list[str]]:
        for number, line in enumerate(file.lines(), 1):
            if len(labels := set(self.SIGN.findall(line))) > 1:
                raise file.error(number, f"a text may have one label, not {len(labels)}.")
            yield [self.SIGN.sub("", line).strip(), "".join(labels)]


class Lines(dakit.Reader):
    """One text a line, whatever the lines hold."""

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        return in_chunks(([line.rstrip("\n")] for line in file.lines()), ["text"])


class PlainText(dakit.Reader):
    """One text a line, unless the first lines are a table or bear another format's marks."""

    suffixes = {".txt", ".dat"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        top = file.start.lstrip().split("\n", ROWS_ABOVE_HEADER)[:ROWS_ABOVE_HEADER]
        if not top[0]:
            raise file.empty()
        for reader in (ThreeLine, PyabsaInference, Triplets, FastText):
            marked = [bool(reader.SIGN.search(line)) for line in top]
            if marked[0] or sum(marked) >= max(2, len(top) / 4):
                return reader().read(file, names)
        if _are_numbers([line.split() for line in top if line]):
            lines = enumerate(map(str.split, file.lines()), 1)
            return tables(file, without_comment_mark(lines), names)
        if _is_table(file, top, names):
            return Delimited().read(file, names)
        return Lines().read(file, names)


def _are_numbers(rows: list[list[str]]) -> bool:
    """Whether the rows are a matrix, such as NumPy's `savetxt` writes."""
    rows = rows[1:] if "".join(rows[0]).startswith("#") else rows
    return len(set(map(len, rows))) == 1 and len(rows[0]) > 1 and all(map(only_numbers, rows))


def _is_table(file: dakit.DataFile, top: list[str], names: Collection[str]) -> bool:
    """A sentence can hold a comma and the word "text", so the rows must bear a table out."""
    delimiter = find_delimiter(file, names)
    rows = first_rows(file, delimiter) or [[]]
    if len(rows[0]) == 1 and header_fit(rows[0], names):
        log.info("%s: its first line is taken as a header.", file.name)
        return True
    if any(header_fit(cells, names) > 1 for cells in rows[:5]) or _are_numbers(rows):
        return True
    width = len(rows[0])
    even = sum(len(cells) == width for cells in rows) >= 0.9 * len(rows) or all(
        line.count(delimiter) == width - 1 for line in top if line
    )
    prose = delimiter != "\t" and all(cell[:1] == " " for row in rows for cell in row[1:])
    if header_fit(rows[0], names):
        return len(rows) > 1 and (even or delimiter == "\t") and not prose
    return asked_by_number(names) and width > 1 and even and not prose
