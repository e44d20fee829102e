"""The target rows that a user has labelled, with the chances at which they were picked."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dakit.assessment.identity import places_among, recur, row_keys
from dakit.data.columns import Columns
from dakit.data.domain import Domain
from dakit.data.loading import read_raw
from dakit.data.raw import RawData
from dakit.evaluation.labelling import target_labels
from dakit.interfaces.rows import Rows
from dakit.interfaces.task import Task
from dakit.recipe.schema import Data
from dakit.utils.errors import UserError
from dakit.utils.numbers import as_number
from dakit.utils.spreadsheet import cell_text

log = logging.getLogger(__name__)

ROW, CHANCE, LABEL = "pick_row", "pick_chance", "label"
"""The columns that `pick` adds."""


def read_input(data: str, columns: Columns, format: str | None = None) -> RawData:
    """Reads any DATA. A file from `pick` is CSV with its labels under `label`, whatever is said."""
    raw = read_raw(data, columns, None if format and _is_picked_csv(Path(data)) else format)
    if columns.label and CHANCE in raw.cells and LABEL in raw.cells:
        raw = read_raw(data, replace(columns, label=()))
    return without_pick_columns(raw)


def _is_picked_csv(path: Path) -> bool:
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    with path.open("rb") as file:
        return CHANCE.encode() in file.readline()


def without_pick_columns(raw: RawData) -> RawData:
    """So that no modality takes them for features. They stay in `cells`."""
    tables = [
        replace(table, cells=table.cells.drop(columns=[ROW, CHANCE, LABEL], errors="ignore"))
        if CHANCE in table.cells
        else table
        for table in raw.tables
    ]
    return replace(raw, tables=tables)


@dataclass(frozen=True)
class LabelledRows:
    name: str
    rows: Rows
    labels: Sequence[str]
    weights: NDArray[np.float64]
    """In proportion to 1 over each row's chance. Their mean in each file is 1."""
    picked: bool
    """Whether all the chances are known. Other rows are taken for a random sample."""

    @classmethod
    def of(cls, domains: Sequence[Domain], data: Data, task: Task) -> Self | None:
        """The labelled rows of any files. A row that several of them hold counts once."""
        if not (parts := [_labelled(target_labels(domain, data, task)) for domain in domains]):
            return None
        found = cls(
            " + ".join(part.name for part in parts),
            rows := Rows.join([part.rows for part in parts]),
            [label for part in parts for label in part.labels],
            np.concatenate([_weights(part) for part in parts]),
            all(CHANCE in part.table for part in parts),
        )
        keys, files = row_keys(rows), np.repeat(np.arange(len(parts)), list(map(len, parts)))
        _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
        return found if recur(rows, keys) else found.take(files == files[first][groups])

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, kept: NDArray[np.bool_]) -> Self:
        ids = np.flatnonzero(kept).tolist()
        labels = [self.labels[i] for i in ids]
        return replace(self, rows=self.rows.take(ids), labels=labels, weights=self.weights[ids])

    def among(self, rows: Rows) -> tuple[Rows, NDArray[np.int64]]:
        """`rows`, then those of these that they lack; and the number of each of these there."""
        places = places_among(rows, self.rows)
        if not len(absent := np.flatnonzero(places < 0)):
            return rows, places
        places[absent] = len(rows) + np.arange(len(absent))
        return Rows.join([rows, _stored_like(rows, self.rows.take(absent.tolist()))]), places

    def check_learnable(self, task: Task) -> None:
        for label in dict.fromkeys(self.labels):
            if problem := task.problem_with(label):
                known = f" The source has {', '.join(task.classes[:12])}." * task.has_classes
                raise UserError(
                    f"{self.name}: the label {label[:40]!r} {problem}.{known} Correct it, or "
                    "leave it empty."
                )


def _labelled(domain: Domain) -> Domain:
    log.info("Labelled %s", domain.summary("target"))
    if found := domain.labelled():
        return found
    if LABEL in domain.table and not domain.set_aside:
        raise UserError(f"{domain.name}: no row has a label. Fill in its column `{LABEL}` first.")
    raise domain.no_labels()


def _weights(domain: Domain) -> NDArray[np.float64]:
    if CHANCE not in domain.table:
        return np.ones(len(domain))
    chances = []
    for place in domain.places:
        cell = cell_text(domain.table[CHANCE].iloc[place])
        if (chance := as_number(cell.strip())) is None or not 0 < chance <= 1:
            raise UserError(
                f"{domain.name}, row {place + 1}: {CHANCE} is {cell[:40]!r}, and must be above 0 "
                "and at most 1. Keep it as `pick` wrote it, and give other rows in another file."
            )
        chances.append(chance)
    weights = 1 / np.array(chances)
    return weights / weights.mean()


def _stored_like(model: Rows, rows: Rows) -> Rows:
    """Joining a few sparse rows to dense ones would make them all sparse."""
    if rows.sparse == model.sparse:
        return rows
    features = rows.features.toarray() if rows.sparse else sparse.csr_array(rows.features)
    return replace(rows, columns={**rows.columns, "features": features})
