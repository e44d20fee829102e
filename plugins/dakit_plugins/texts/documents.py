"""Rows that are one text each."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

import dakit
from dakit_plugins.texts.exporting import read_documents, varied_texts
from dakit_plugins.texts.samples import reviews

MAX_TEXT_LENGTH = 1_000_000
_SHOWN_LENGTH = 400


def cells(table: dakit.Table, column: Any) -> list[str]:
    """A column as strings; empty ones if the table lacks it."""
    if column is None:
        return [""] * len(table)
    return list(map(dakit.cell_text, table.cells[column].tolist()))


def texts_in(table: dakit.Table) -> list[str]:
    texts = cells(table, table.require("text"))
    for row, text in zip(table.cells.index, texts, strict=True):
        if len(text) > MAX_TEXT_LENGTH:
            raise dakit.UserError(
                f"{table.name}, row {row + 1}: a text may hold at most {MAX_TEXT_LENGTH:,} "
                "characters. Shorten it, or split it into rows."
            )
    return texts


class Documents(dakit.Modality):
    """A table with a `text` column. The label is about the whole text."""

    kind = "documents"
    roles: ClassVar[Sequence[str]] = ("text",)
    priority = 1

    def suits(self, table: dakit.Table) -> bool:
        return bool(table.aliases.get("text")) or table.find("text") is not None

    def read(self, tables: Sequence[dakit.Table]) -> dakit.Reading:
        texts = [text for table in tables for text in texts_in(table)]
        problems = {place: "empty text" for place, text in enumerate(texts) if not text.strip()}
        rows = dakit.Rows(self.kind, {"texts": tuple(filter(str.strip, texts))})
        return dakit.Reading(rows, problems, used={table.find("text") for table in tables})

    def sample(self, domain: str, classes: Sequence[int]) -> dakit.Table:
        return dakit.Table(domain, reviews(domain, classes)[list(self.roles)])

    def exportable(self) -> "dakit.Script":
        return dakit.Script(read_documents)

    def probes(self) -> list[dakit.Table]:
        return [dakit.Table("synthetic", varied_texts()[list(self.roles)])]

    def summarise(self, rows: dakit.Rows) -> dict[str, str]:
        words = np.percentile([len(text.split()) for text in rows.texts], [50, 95, 100])
        return {
            "words a row": "median {:.0f}, 95% {:.0f}, longest {:.0f}".format(*words),
            "first text": repr(rows.texts[0][:200]),
        }

    def show(self, rows: dakit.Rows, row: int) -> dict[str, str]:
        text = rows.texts[row]
        return {"text": text[:_SHOWN_LENGTH] + "…" * (len(text) > _SHOWN_LENGTH)}

    def as_python(self, tables: Sequence[dakit.Table], reading: dakit.Reading) -> Any:
        return pd.DataFrame({"text": reading.rows.texts})
