"""A data set as its files hold it, before a modality has read it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from dakit.data.columns import Columns
from dakit.data.sources import Piece
from dakit.interfaces.modality import Table
from dakit.interfaces.reader import Matrix, Reader
from dakit.utils.errors import UserError
from dakit.utils.spreadsheet import cell_text


@dataclass(frozen=True)
class RawData:
    name: str
    tables: Sequence[Table]
    """Without their label columns, so that no modality can read a label."""
    cells: pd.DataFrame
    """Every row and column, to pass through to the predictions."""
    labels: Sequence[str]
    splits: Sequence[str]
    exact_labels: bool = False
    """Labels given in Python are taken as they are. A file's may be spelt in several ways."""
    scored_split: str | None = None
    paths: Sequence[Path] = ()
    """The files and folders that it was read from."""

    @classmethod
    def of(cls, name: str, pieces: Iterable[Piece], columns: Columns) -> Self:
        tables, frames, labels, splits = [], [], list[str](), list[str]()
        for piece in pieces:
            table = _whole_table(piece, columns)
            frames.append(table.cells.drop(columns=Reader.MENTIONS, errors="ignore"))
            splits += [piece.split] * len(table)
            if (label := table.find("label")) is None:
                labels += [""] * len(table)
            else:
                labels += map(str.strip, table.cells[label].tolist())
                table = replace(table, cells=table.cells.drop(columns=label))
            tables.append(table)
        return cls(name, tables, pd.concat(frames, ignore_index=True), labels, splits)


def _whole_table(piece: Piece, columns: Columns) -> Table:
    content, aliases = piece.content, asdict(columns)
    if not isinstance(content, Matrix):
        return Table(piece.file, content, None, aliases, piece.folder)
    if len(shape := content.values.shape) != 2:
        raise UserError(f"{piece.file}: expected numbers of shape (rows, features), not {shape}.")
    cells = pd.DataFrame(index=range(shape[0]))
    if content.labels is not None:
        if len(content.labels) != len(cells):
            raise UserError(f"{piece.file}: {len(cells)} rows have {len(content.labels)} labels.")
        cells["label"] = list(map(cell_text, content.labels))
    return Table(piece.file, cells, content._replace(labels=None), aliases, piece.folder)
