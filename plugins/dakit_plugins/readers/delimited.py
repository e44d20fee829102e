"""CSV and its relatives."""

import csv
import logging
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice, pairwise
from statistics import median_low

import pandas as pd

import dakit
from dakit_plugins.readers.grids import ROWS_ABOVE_HEADER, Line, header_fit, only_numbers, tables

log = logging.getLogger(__name__)

_DELIMITERS = "\t;|,"
_MAX_CELL_LENGTH = 20_000_000
_ROWS_AT_ONCE = 500
_LIMIT_LOCK = threading.Lock()


class Delimited(dakit.Reader):
    """A table with commas, semicolons, tabs or bars between its cells."""

    suffixes = {".csv", ".tsv"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        delimiter = find_delimiter(file, names)
        if delimiter == "\t" and not _uses_quoting(file):
            split = enumerate((line.rstrip("\n").split("\t") for line in file.lines()), 1)
            return tables(file, split, names)
        spaced = _is_spaced(first_rows(file, delimiter), delimiter)
        lines = _parse(file, file.lines(keep_other_ends=True), delimiter, spaced)
        return tables(file, without_comment_mark(lines), names)


def find_delimiter(file: dakit.DataFile, names: Collection[str]) -> str:
    # With one column no delimiter shows, and the ending decides.
    usual = "," if ".csv" in file.suffixes else "\t"
    return max(_DELIMITERS, key=lambda d: (*_fit(first_rows(file, d), d, names), d == usual))


def first_rows(file: dakit.DataFile, delimiter: str) -> list[list[str]]:
    """The first filled rows, whatever is wrong with their quotes."""
    rows: list[list[str]] = []
    with _long_cells(), suppress(csv.Error):
        reader = csv.reader(islice(_lines_of(file.start), 1000), delimiter=delimiter)
        rows.extend(islice(filter(None, reader), ROWS_ABOVE_HEADER))
    return rows


def _lines_of(text: str) -> Iterator[str]:
    """Lazily, since only a few are needed."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def without_comment_mark(lines: Iterator[Line]) -> Iterator[Line]:
    """NumPy writes `# ` before the header of a table of numbers."""
    match top := list(islice(lines, 2)):
        case [(_, [first, *_] as header), (_, cells)] if first[:1] == "#" and only_numbers(cells):
            if first == "#" and len(header) > len(cells):
                del header[0]
            else:
                header[0] = first.removeprefix("# ")
    return chain(top, lines)


def _fit(top: list[list[str]], delimiter: str, names: Collection[str]) -> tuple[int, int]:
    """How well a delimiter brings out a header or, without one, how evenly it splits the rows."""
    if not top:
        return 0, 0
    usual = median_low(map(len, top))
    # A sought name among a sentence's commas is no header.
    headers = (
        [cell.strip(' "') for cell in cells]
        for place, cells in enumerate(top)
        if not place or len(cells) <= usual or header_fit(cells, names) > 1
    )
    fit, width = max((header_fit(cells, names), len(cells)) for cells in headers)
    if fit:
        return fit, width
    # Decimal commas split the rows evenly too, so commas lose a tie.
    return 0, (usual > 1) * (2 * sum(len(cells) == usual for cells in top) - (delimiter == ","))


def _is_spaced(top: list[list[str]], delimiter: str) -> bool:
    """Whether a space follows each separator as a matter of style, and belongs to no cell."""
    later = [cells[1:] for cells in top if len(cells) > 1]
    if delimiter == "\t" or not later:
        return False
    quoted = any(cell[:2] == ' "' for cells in later for cell in cells)
    return quoted or all(cell[:1] == " " for cell in later[0])


def _uses_quoting(file: dakit.DataFile) -> bool:
    """Tab-separated files are often written with none, and then a quote is just a character."""
    if not any(line[0] == '"' or '\t"' in line for line in file.lines()):
        return True
    tabs: list[int] = []

    def counted() -> Iterator[str]:
        for line in file.lines():
            tabs.append(line.count("\t"))
            yield line

    try:
        starts = [number - 1 for number, _ in _parse(file, counted(), "\t", False)]
    except dakit.UserError:
        return False
    joined = [(start, end) for start, end in pairwise([*starts, len(tabs)]) if end > start + 1]
    usual = median_low(count for count in tabs if count) if any(tabs) else None
    # Two stray quotes can enclose lines that are each a whole row.
    if joined and all(set(tabs[start:end]) == {usual} for start, end in joined):
        log.info("%s: each line is a whole row, so quotes are read as text.", file.name)
        return False
    if joined and usual is None:
        log.warning("%s: the quotes from line %d join lines.", file.name, joined[0][0] + 1)
    return True


@contextmanager
def _long_cells() -> Iterator[None]:
    """The csv module's limit is the whole process's, so it is raised only for a moment."""
    with _LIMIT_LOCK:
        before = csv.field_size_limit(_MAX_CELL_LENGTH)
        try:
            yield
        finally:
            csv.field_size_limit(before)


def _parse(
    file: dakit.DataFile, lines: Iterable[str], delimiter: str, spaced: bool
) -> Iterator[Line]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    start = 1
    while True:
        parsed = []
        try:
            with _long_cells():
                for cells in islice(reader, _ROWS_AT_ONCE):
                    guarded = "\n'" in "\n" + "\n".join(cells)
                    parsed.append((start, list(map(dakit.from_text, cells)) if guarded else cells))
                    start = reader.line_num + 1
        except csv.Error as error:
            cause = f"a quoted cell is not closed properly ({error}). Double the quotes inside it."
            raise file.error(start, cause) from error
        if not parsed:
            return
        yield from parsed
