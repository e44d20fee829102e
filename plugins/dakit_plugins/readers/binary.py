"""Spreadsheets and Parquet files, through the `formats` extra."""

import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import pandas as pd

import dakit
from dakit_plugins.readers.grids import ROWS_ABOVE_HEADER, Line, header_fit, in_chunks, tables

log = logging.getLogger(__name__)

_MAX_PARQUET_GROUP_BYTES = 1 << 30
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")


@contextmanager
def parsing(file: dakit.DataFile, what: str) -> Iterator[IO[bytes]]:
    """A library fails on a damaged file in any number of ways, which all mean the same."""
    with file.open() as stream:
        try:
            yield stream
        except dakit.UserError:
            raise
        except Exception as error:
            cause = str(error).partition("\n")[0][:200]
            raise dakit.UserError(f"{file.name} cannot be read as {what}: {cause}") from error


class Workbook(dakit.Reader):
    """An Excel workbook. `FILE.xlsx#NAME` picks a sheet, where several hold the columns."""

    suffixes = {".xlsx"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        dakit.require_extra("openpyxl", "formats", "Reading .xlsx")
        import openpyxl

        with parsing(file, "a workbook") as stream:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield from tables(file, _used_columns(_lines(self._sheet(file, book, names))), names)

    def _sheet(self, file: dakit.DataFile, book: Any, names: Collection[str]) -> Any:
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        fits = {}
        for title, sheet in sheets.items():
            # The size that a file states is often wrong.
            sheet.reset_dimensions()
            top = [cells for _, cells in islice(_lines(sheet), ROWS_ABOVE_HEADER) if any(cells)]
            has_header = any(header_fit(cells, names) for cells in top)
            fits[title] = (bool(top), has_header, sheet.sheet_state == "visible")
        best = [title for title, fit in fits.items() if fit == max(fits.values())]
        chosen = [title for title in sheets if title == file.part] if file.part else best
        if len(chosen) != 1:
            listed = ", ".join(map(repr, best if chosen else sheets))
            raise dakit.UserError(
                f"{file.name}: choose one of the sheets {listed}, as {file.name}#NAME."
            )
        if not file.part and (others := [t for t in sheets if t != chosen[0] and fits[t][0]]):
            log.warning("%s: sheet %r is read, and not %s.", file.name, *chosen, ", ".join(others))
        return sheets[chosen[0]]


def _lines(sheet: Any) -> Iterator[Line]:
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield number, [_unescaped(dakit.cell_text(value)) for value in values]


def _unescaped(cell: str) -> str:
    """openpyxl leaves Excel's escapes for control characters as they are."""
    if "_x00" not in cell:
        return cell
    return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), cell).replace("\r\n", "\n")


def _used_columns(lines: Iterator[Line]) -> Iterator[Line]:
    """Equally wide rows: a sheet has no separator to get wrong, so a stray note is just a cell."""
    rows = [(n, {i: c for i, c in enumerate(cells) if c}) for n, cells in lines if any(cells)]
    used = sorted({column for _, cells in rows for column in cells})
    by_number = dict(rows)
    for number in range(rows[0][0], rows[-1][0] + 1) if rows else ():
        yield number, [by_number.get(number, {}).get(column, "") for column in used]


class Parquet(dakit.Reader):
    """A Parquet file."""

    suffixes = {".parquet"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        dakit.require_extra("pyarrow", "formats", "Reading Parquet")
        from pyarrow.parquet import ParquetFile

        with parsing(file, "Parquet") as stream:
            parquet = ParquetFile(stream)
            for group in map(parquet.metadata.row_group, range(parquet.num_row_groups)):
                if group.total_byte_size > _MAX_PARQUET_GROUP_BYTES:
                    raise dakit.UserError(
                        f"{file.name}: a row group unpacks to over 1 GiB. Split it."
                    )
            columns = [n for n in parquet.schema_arrow.names if not n.startswith("__index_level_")]
            batches = parquet.iter_batches(1000, columns=columns)
            rows = ([*map(dakit.cell_text, row.values())] for b in batches for row in b.to_pylist())
            yield from in_chunks(rows, columns)
