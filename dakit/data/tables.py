"""Turns the tables of a data set's files into a domain, by stated rules."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pandas as pd

from dakit.data.columns import Columns, missing_column
from dakit.data.domain import Domain
from dakit.data.labels import clean_label, label_key
from dakit.data.numeric import finite_rows, matrix_rows, table_rows
from dakit.interfaces.reader import Matrix, Reader
from dakit.interfaces.rows import Kind, Rows, Span
from dakit.utils.errors import UserError
from dakit.utils.spreadsheet import cell_text

MAX_TEXT_LENGTH = 1_000_000
# SemEval marks aspects that are both praised and criticised. By convention they are not scored.
_CONFLICT = "conflict"


@dataclass(frozen=True)
class Table:
    """Some or all rows of one file."""

    file: str
    split: str
    cells: pd.DataFrame
    matrix: Rows | None = None

    @classmethod
    def of(cls, file: str, split: str, content: pd.DataFrame | Matrix) -> "Table":
        if not isinstance(content, Matrix):
            return cls(file, split, content)
        rows = matrix_rows(content.values, file, content.names)
        cells = pd.DataFrame(index=range(len(rows)))
        if content.labels is not None:
            if len(content.labels) != len(rows):
                raise UserError(f"{file}: {len(rows)} rows have {len(content.labels)} labels.")
            cells["label"] = list(map(cell_text, content.labels))
        return cls(file, split, cells, rows)

    def column(self, role: str, columns: Columns, required: bool = False) -> list[Any]:
        if (name := columns.find(role, self.cells, self.file)) is not None:
            return self.cells[name].tolist()
        if required:
            raise missing_column(role, self.cells, self.file)
        return [""] * len(self.cells)

    def kind(self, columns: Columns) -> Kind:
        if self.matrix is not None or not (
            columns.text or columns.find("text", self.cells, self.file)
        ):
            return "features"
        has_aspects = columns.aspect or columns.find("aspect", self.cells, self.file)
        return "aspects" if has_aspects else "documents"


class _UnusableRowError(Exception):
    """Its message is the cause, and is counted."""


def to_domain(name: str, tables: Sequence[Table], columns: Columns, kind: Kind | None) -> Domain:
    """Without `kind`, the first table's columns decide it."""
    kind = kind or tables[0].kind(columns)
    notes: Counter[str] = Counter()
    if kind == "features":
        rows, problems = _features(tables, columns)
    else:
        rows, problems = _texts(tables, columns, kind, notes)
    labels = [clean_label(label) for table in tables for label in table.column("label", columns)]
    splits = [table.split for table in tables for _ in range(len(table.cells))]
    places = [place for place in range(len(labels)) if place not in problems]
    labels, splits = ([values[place] for place in places] for values in (labels, splits))
    if any(labels):
        notes["more have no label"] = labels.count("")
    if kind == "aspects":
        conflicts = [label_key(label) == _CONFLICT for label in labels]
        notes["more are marked conflict and count as unlabelled"] = sum(conflicts)
        labels = ["" if drop else label for label, drop in zip(labels, conflicts, strict=True)]
    table = pd.concat([table.cells for table in tables], ignore_index=True)
    table = table.drop(columns=Reader.MENTIONS, errors="ignore")
    return Domain(name, table, places, rows, labels, splits, problems, notes)


def _features(tables: Sequence[Table], columns: Columns) -> tuple[Rows, dict[int, str]]:
    rows = Rows.join(
        [table_rows(t.cells, columns, t.file) if t.matrix is None else t.matrix for t in tables]
    )
    finite = finite_rows(rows)
    problems = dict.fromkeys((~finite).nonzero()[0].tolist(), "a feature is missing or infinite")
    return rows.take(finite.nonzero()[0].tolist()) if problems else rows, problems


def _texts(
    tables: Sequence[Table], columns: Columns, kind: Kind, notes: Counter[str]
) -> tuple[Rows, dict[int, str]]:
    problems, texts, aspects = {}, [], []
    mentions: dict[str, set[Span]] = defaultdict(set)
    cells = (row for table in tables for row in _text_cells(table, columns, kind))
    for place, (text, aspect, start, end, others) in enumerate(cells):
        try:
            if not text.strip():
                raise _UnusableRowError("empty text")
            if kind == "aspects":
                aspects.append(_find_aspect(text, aspect.strip(), start, end, notes))
                mentions[text].update([aspects[-1], *others])
            texts.append(text)
        except _UnusableRowError as cause:
            problems[place] = str(cause)
    spans = tuple(tuple(sorted(mentions[text])) for text in texts) if aspects else ()
    return Rows(tuple(texts), tuple(aspects), spans), problems


def _text_cells(table: Table, columns: Columns, kind: Kind) -> Iterator[tuple[Any, ...]]:
    texts = table.column("text", columns, required=True)
    for row, text in zip(table.cells.index, texts, strict=True):
        if len(text) > MAX_TEXT_LENGTH:
            raise UserError(
                f"{table.file}, row {row + 1}: a text may hold at most {MAX_TEXT_LENGTH:,} "
                "characters. Shorten it, or split it into rows."
            )
    aspects = table.column("aspect", columns, required=kind == "aspects")
    others = (table.column(role, columns) for role in ("start", "end", Reader.MENTIONS))
    return zip(texts, aspects, *others, strict=True)


def _find_aspect(text: str, aspect: str, start: str, end: str, notes: Counter[str]) -> Span:
    if start or end:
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
