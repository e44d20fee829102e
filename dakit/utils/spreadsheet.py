"""The cells of tables: any value as text, and text that a spreadsheet will not run."""

import json
import re
from typing import Any

_FORMULA = re.compile(r"'*(?![-+]?[\d.,]+(?:[eE][-+]?\d+)?\Z)[-+=@\t\r].", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")
# How R, pandas, SQL and spreadsheets write a missing value.
_MISSING = re.compile(r"|na|nan|n/a|<na>|null|#(n/a|div/0!|value!|ref!|name\?|num!)", re.IGNORECASE)


def column_key(name: object) -> str:
    """The same for names that differ only in letter case or spacing."""
    return " ".join(str(name).split()).casefold()


def is_missing(cell: str) -> bool:
    """Whether a file's cell is empty, or is a usual word for a missing value."""
    return bool(_MISSING.fullmatch(cell.strip()))


def cell_text(value: Any) -> str:
    """A typed value as it would stand in a CSV file."""
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    elif isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    elif not isinstance(value, str):
        missing = value is None or str(value) in ("nan", "<NA>", "NaT")
        value = "" if missing else str(value)
    # Half an emoji, as cut-off posts often end with, cannot be written out again.
    return value if value.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", value)


def as_text(cell: object) -> str:
    """With an apostrophe in front, if a spreadsheet would run it. Numbers stay as they are."""
    return f"'{cell}" if _FORMULA.match(str(cell)) else str(cell)


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
