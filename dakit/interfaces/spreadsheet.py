"""Keeps text from becoming a formula in a CSV file, reversibly."""

import re

_FORMULA = re.compile(r"'*(?![-+]?[\d.,]+(?:[eE][-+]?\d+)?\Z)[-+=@\t\r].", re.DOTALL)


def as_text(cell: object) -> str:
    """With an apostrophe in front, if a spreadsheet would run it. Numbers stay as they are."""
    return f"'{cell}" if _FORMULA.match(str(cell)) else str(cell)


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
