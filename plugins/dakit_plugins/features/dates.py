"""Dates as people write them."""

import re
from typing import Literal

import pandas as pd

import dakit

Order = Literal["day-first", "month-first"]

TIME = r"(?:[T ,]+\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = re.compile(
    rf"(\d\d?)([-/]|\.(?=\d+\.\d{{4}}|\d\d\.\d\d))(\d\d?)\2(\d{{4}}|\d\d)({TIME})", re.IGNORECASE
)
_UNAMBIGUOUS = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|(?:19|20)\d\d-(?:0\d|1[0-2])"
    rf"|(?:\d\d?[- ]{_MONTH}|{_MONTH}(?: \d\d?)?),?[- ]\d{{4}}|\d\d?-{_MONTH}-\d\d){TIME}",
    re.IGNORECASE,
)
# The time on the local clock is the one that says something about a row.
ZONE = re.compile(r"(?<=:\d\d)(\.\d+)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$")


def is_date(cell: str) -> bool:
    local = ZONE.sub("", cell)
    return bool(_UNAMBIGUOUS.fullmatch(local) or _YEAR_LAST.fullmatch(local))


def date_order(values: list[str], place: str, known: Order | None) -> Order | None:
    """Whether the day or the month comes first in dates such as 03/04/2020, if there are any."""
    matches = filter(None, (_YEAR_LAST.fullmatch(ZONE.sub("", value)) for value in values))
    shown: set[Order] = {known} if known else set()
    unclear = ""
    for match in matches:
        first, second = int(match[1]), int(match[3])
        if first > 12 >= second:
            shown.add("day-first")
        elif second > 12 >= first:
            shown.add("month-first")
        elif first != second:
            unclear = unclear or match[0]
    if len(shown) > 1:
        raise dakit.UserError(
            f"{place}: some dates have the day first and some the month, counting the source's. "
            "Write them as 2020-12-31."
        )
    if unclear and not shown:
        raise dakit.UserError(
            f"{place}: does {unclear} have the day or the month first? Write dates as 2020-12-31, "
            "or add modality.dates=day-first or modality.dates=month-first."
        )
    return shown.pop() if shown else None


def parse_dates(values: list[str], order: Order | None) -> pd.DatetimeIndex:
    """Each value's local time, or NaT if it is no date."""

    def month_first(value: str) -> str:
        value = ZONE.sub("", value)
        if match := _YEAR_LAST.fullmatch(value):
            return match.expand(r"\3/\1/\4\5" if order == "day-first" else r"\1/\3/\4\5")
        return value if _UNAMBIGUOUS.fullmatch(value) or re.fullmatch(r"\d{8}", value) else ""

    return pd.to_datetime(list(map(month_first, values)), format="mixed", errors="coerce")
