"""Rows that ask about some words of a text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

import dakit
from dakit_plugins.texts.documents import Documents, cells, texts_in

Span = tuple[int, int]
_COLUMNS = ("text", "aspect", "start", "end")


class _UnusableRowError(Exception):
    """Its message is the cause, and is counted."""


class Aspects(Documents):
    """A table with `text` and `aspect` columns, and perhaps the aspect's `start` and `end`.

    The label is about the aspect. As in SemEval, the label `conflict` counts as none.
    """

    kind = "aspects"
    roles = ("text", "aspect")
    priority = 3
    unlabelled = ("conflict",)

    def suits(self, table: dakit.Table) -> bool:
        has_aspects = bool(table.aliases.get("aspect")) or table.find("aspect") is not None
        return has_aspects and super().suits(table)

    def read(self, tables: Sequence[dakit.Table]) -> dakit.Reading:
        problems, texts, aspects, notes = {}, [], [], Counter[str]()
        mentions: dict[str, set[Span]] = defaultdict(set)
        lines = (line for table in tables for line in _lines(table))
        for place, (text, aspect, start, end, others) in enumerate(lines):
            try:
                aspects.append(_find_aspect(text, aspect.strip(), start, end, notes))
            except _UnusableRowError as cause:
                problems[place] = str(cause)
            else:
                mentions[text].update([aspects[-1], *others])
                texts.append(text)
        spans = tuple(tuple(sorted(mentions[text])) for text in texts)
        columns = {"texts": tuple(texts), "aspects": tuple(aspects), "mentions": spans}
        used = {table.find(role) for table in tables for role in _COLUMNS} - {None}
        return dakit.Reading(dakit.Rows(self.kind, columns), problems, notes, used)

    def exportable(self) -> "dakit.Script":
        return dakit.Script(read_aspects)

    def show(self, rows: dakit.Rows, row: int) -> dict[str, str]:
        return super().show(rows, row) | {"aspect": rows.texts[row][slice(*rows.aspects[row])]}

    def as_python(self, tables: Sequence[dakit.Table], reading: dakit.Reading) -> Any:
        pairs = zip(reading.rows.texts, reading.rows.aspects, strict=True)
        return pd.DataFrame([(text, text[a:b], a, b) for text, (a, b) in pairs], columns=_COLUMNS)


def read_aspects(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """`Aspects.read` for an export, in which a row that cannot be used is an error."""
    named = {dakit.column_key(name): column for name, column in table.items()} | dict(table)
    blank, spans = [""] * len(table["text"]), []
    columns = [list(map(dakit.cell_text, named.get(role, blank))) for role in _COLUMNS]
    for row, (text, aspect, start, end) in enumerate(zip(*columns, strict=True), 1):
        try:
            spans.append(_find_aspect(text, aspect.strip(), start, end, Counter()))
        except _UnusableRowError as cause:
            raise dakit.UserError(f"Row {row} cannot be predicted: {cause}.") from None
    return {"texts": columns[0], "aspects": spans}


def _lines(table: dakit.Table) -> Iterator[tuple[Any, ...]]:
    texts, aspects = texts_in(table), cells(table, table.require("aspect"))
    offsets = (cells(table, table.find(role)) for role in ("start", "end"))
    others = table.cells.get(dakit.Reader.MENTIONS, [()] * len(table))
    return zip(texts, aspects, *offsets, others, strict=True)


def _find_aspect(text: str, aspect: str, start: str, end: str, notes: Counter[str]) -> Span:
    if not text.strip():
        raise _UnusableRowError("empty text")
    has_offsets = bool(start or end) and not (dakit.is_missing(start) and dakit.is_missing(end))
    if has_offsets and (span := _marked_span(text, aspect, start, end)):
        return span
    found = _occurrences(aspect, text) if aspect else []
    if has_offsets:
        if len(found) != 1:
            raise _UnusableRowError("start and end do not mark the aspect")
        notes["have a wrong start or end; the aspect's only occurrence is taken"] += 1
    elif not found:
        raise _UnusableRowError("the aspect is not in the text" if aspect else "no aspect")
    notes["hold their aspect more than once; the first is taken"] += len(found) > 1
    return found[0]


def _marked_span(text: str, aspect: str, start: str, end: str) -> Span | None:
    first, stop = dakit.as_number(start.strip()), dakit.as_number(end.strip())
    if first is None or stop is None or not 0 <= first < stop <= len(text) or first % 1 or stop % 1:
        return None
    marked = text[int(first) : int(stop)].casefold().split()
    fits = marked and (not aspect or marked == aspect.casefold().split())
    return (int(first), int(stop)) if fits else None


@lru_cache(maxsize=8192)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def _occurrences(aspect: str, text: str) -> list[Span]:
    """Whole words if there are any: "port" is not the end of "support"."""
    if text.isascii() and text.lower().count(aspect.split()[0].lower()) == 1:
        # One candidate needs no pattern, whose compiling would take most of a file's time.
        start = text.lower().find(aspect.lower())
        if start >= 0 and aspect.isascii():
            return [(start, start + len(aspect))]
    pattern = r"\s+".join(map(re.escape, aspect.split()))
    for form in (rf"(?<!\w){pattern}(?!\w)", pattern):
        if found := [match.span() for match in _compiled(form).finditer(text)]:
            break
    return found
