"""Turns the tables of a data set's files into a domain, by stated rules."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from dakit.data.columns import Columns, missing_column
from dakit.data.domain import Domain
from dakit.data.labels import clean_label, label_key
from dakit.interfaces.errors import UserError
from dakit.interfaces.reader import Reader
from dakit.interfaces.rows import Kind, Rows, Span

MAX_TEXT_LENGTH = 1_000_000
# SemEval marks aspects that are both praised and criticised. By convention they are not scored.
_CONFLICT = "conflict"
_ROLES = ("text", "label", "aspect", "start", "end")


class Table(NamedTuple):
    file: str
    split: str
    cells: pd.DataFrame


class _UnusableRowError(Exception):
    """Its message is the cause, and is counted."""


def to_domain(name: str, tables: Sequence[Table], columns: Columns, kind: Kind | None) -> Domain:
    """Without `kind`, the rows are aspects if there is an aspect column."""
    if kind is None:
        found = any(columns.find("aspect", table.cells, table.file) for table in tables)
        kind = "aspects" if found or columns.aspect else "documents"
    cells = pd.concat([_by_role(table, columns, kind) for table in tables], ignore_index=True)
    notes: Counter[str] = Counter()
    problems, places, aspects = {}, [], []
    mentions: dict[str, set[Span]] = defaultdict(set)
    fields = (cells[role].tolist() for role in ("text", "aspect", "start", "end", "mentions"))
    for place, (text, aspect, start, end, others) in enumerate(zip(*fields, strict=True)):
        try:
            if not text.strip():
                raise _UnusableRowError("empty text")
            if kind == "aspects":
                aspects.append(_find_aspect(text, aspect.strip(), start, end, notes))
                mentions[text].update([aspects[-1], *others])
            places.append(place)
        except _UnusableRowError as cause:
            problems[place] = str(cause)

    usable = cells.iloc[places]
    texts = tuple(usable["text"].tolist())
    labels = list(map(clean_label, usable["label"].tolist()))
    if any(labels):
        notes["more have no label"] = labels.count("")
    rows = Rows(texts)
    if kind == "aspects":
        rows = Rows(texts, tuple(aspects), tuple(tuple(sorted(mentions[text])) for text in texts))
        conflicts = [label_key(label) == _CONFLICT for label in labels]
        notes["more are marked conflict and count as unlabelled"] = sum(conflicts)
        labels = ["" if drop else label for label, drop in zip(labels, conflicts, strict=True)]
    table = pd.concat([table.cells for table in tables], ignore_index=True)
    table = table.drop(columns=Reader.MENTIONS, errors="ignore").fillna("")
    return Domain(name, table, places, rows, labels, usable["split"].tolist(), problems, notes)


def _by_role(table: Table, columns: Columns, kind: Kind) -> pd.DataFrame:
    cells = pd.DataFrame({"split": table.split}, index=table.cells.index)
    for role in _ROLES:
        column = columns.find(role, table.cells, table.file)
        if column is None and (role == "text" or (role == "aspect" and kind == "aspects")):
            raise missing_column(role, table.cells, table.file)
        cells[role] = "" if column is None else table.cells[column]
    cells["mentions"] = table.cells.get(Reader.MENTIONS, "")
    if (too_long := cells["text"].str.len().to_numpy() > MAX_TEXT_LENGTH).any():
        raise UserError(
            f"{table.file}, row {too_long.argmax() + 1}: a text may hold at most "
            f"{MAX_TEXT_LENGTH:,} characters. Shorten it, or split it into rows."
        )
    return cells


def _find_aspect(text: str, aspect: str, start: str, end: str, notes: Counter[str]) -> Span:
    start, end = label_key(clean_label(start)), label_key(clean_label(end))
    if start.isdecimal() and end.isdecimal() and float(end) <= len(text) > float(start):
        marked = text[int(start) : int(end)].casefold().split()
        if marked and (not aspect or marked == aspect.casefold().split()):
            return int(start), int(end)
    found = _occurrences(aspect, text) if aspect else []
    if start or end:
        if len(found) != 1:
            raise _UnusableRowError("start and end do not mark the aspect")
        notes["have a wrong start or end; the aspect's only occurrence is taken"] += 1
    elif not found:
        raise _UnusableRowError("the aspect is not in the text" if aspect else "no aspect")
    notes["hold their aspect more than once; the first is taken"] += len(found) > 1
    return found[0]


def _occurrences(aspect: str, text: str) -> list[Span]:
    """Whole words if there are any: "port" is not the end of "support"."""
    pattern = r"\s+".join(map(re.escape, aspect.split()))
    for form in (rf"(?<!\w){pattern}(?!\w)", pattern):
        if found := [match.span() for match in re.finditer(form, text, re.IGNORECASE)]:
            break
    return found
