"""JSON and JSON Lines."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd

import dakit
from dakit_plugins.readers.grids import header_fit, in_chunks

_TWO_OBJECTS = re.compile(r"\s*\{.*\}[ \t]*\n\s*\{")
_SHAPE = 'expected one object a row, such as {"text": "...", "label": 1}.'


class Json(dakit.Reader):
    """One object a row, on lines or in a list; an object with such a list; or pandas' forms."""

    suffixes = {".json", ".jsonl", ".ndjson"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        return in_chunks(
            {dakit.cell_text(key): dakit.cell_text(value) for key, value in row.items()}
            for row in self._objects(file, names)
        )

    def _objects(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[dict[str, Any]]:
        # An object that ends on its line, with another after it, can only be JSON Lines.
        on_lines = _TWO_OBJECTS.match(file.start)
        for number, text in enumerate(file.lines(), 1) if on_lines else [(1, file.text)]:
            if text.strip():
                value = _parse(file, text, number)
                for row in [value] if on_lines else _rows(value, names):
                    if not isinstance(row, dict):
                        raise file.error(number, _SHAPE)
                    yield row


def _parse(file: dakit.DataFile, text: str, line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        raise file.error(
            line + error.lineno - 1, f"this is not valid JSON: {error.msg}."
        ) from error
    except (RecursionError, ValueError) as error:
        raise file.error(line, "a value is nested too deeply or is too long.") from error


def _rows(value: Any, names: Collection[str]) -> list[Any]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    members = list(value.values())
    match value:
        case {"columns": [*header], "data": [*rows]} if all(isinstance(r, list) for r in rows):
            keys = list(map(dakit.cell_text, header))
            return [len(r) == len(set(keys)) and dict(zip(keys, r, strict=False)) for r in rows]
    if members and all(isinstance(m, dict) for m in members) and _keys_are_rows(value, names):
        return members
    lists = [m for m in members if isinstance(m, list) and m and isinstance(m[0], dict)]
    if len(lists) == 1 and "text" not in value:
        return lists[0]
    if members and all(isinstance(m, list | dict) and len(m) == len(members[0]) for m in members):
        # Columns, as pandas writes them by default.
        columns = [dict(enumerate(m)) if isinstance(m, list) else m for m in members]
        return [dict(zip(value, (c.get(key) for c in columns), strict=True)) for key in columns[0]]
    return [None if isinstance(value.get("text"), list | dict) else value]


def _keys_are_rows(value: dict[str, dict[str, Any]], names: Collection[str]) -> bool:
    """Whether an object of objects is keyed by row and then by column, and not the reverse."""
    outer, inner = (
        (header_fit(keys, names), not all(map(str.isdecimal, keys)))
        for keys in (value, next(iter(value.values())))
    )
    return inner > outer
