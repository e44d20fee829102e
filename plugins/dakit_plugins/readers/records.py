"""JSON and JSON Lines."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd

import dakit

_NOT_SPACE = re.compile(r"\S")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Half an emoji, as cut-off posts often end with, cannot be written out again.
    return text if text.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


class Json(dakit.Reader):
    """One object a row: in a list, or one after another as in JSON Lines."""

    suffixes = {".json", ".jsonl", ".ndjson"}

    def read(self, file: dakit.DataFile, text_columns: Collection[str]) -> pd.DataFrame:
        rows = [{key: _cell(value) for key, value in row.items()} for row in self._objects(file)]
        if not rows:
            raise dakit.UserError(f"{file.name} is empty.")
        return pd.DataFrame(rows, dtype=str).fillna("")

    def _objects(self, file: dakit.DataFile) -> Iterator[dict[str, Any]]:
        decoder, end = json.JSONDecoder(), 0

        def error(cause: str) -> dakit.UserError:
            return file.error(file.text.count("\n", 0, start) + 1, cause)

        while found := _NOT_SPACE.search(file.text, end):
            start = found.start()
            try:
                value, end = decoder.raw_decode(file.text, start)
            except json.JSONDecodeError as cause:
                raise file.error(cause.lineno, f"this is not valid JSON: {cause.msg}.") from cause
            except (RecursionError, ValueError) as cause:
                raise error("a value is nested too deeply or is too long.") from cause
            for row in value if isinstance(value, list) else [value]:
                if not isinstance(row, dict) or any(
                    key.strip().casefold() == "text" and isinstance(cell, list | dict)
                    for key, cell in row.items()
                ):
                    raise error('expected one object a row, such as {"text": "...", "label": 1}.')
                yield row
