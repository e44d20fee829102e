"""Predictions as a table beside the input."""

import pickle
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import pandas as pd
from numpy.typing import NDArray

from dakit.data.columns import column_key
from dakit.data.domain import Domain
from dakit.data.labels import Classes
from dakit.training.model import Model
from dakit.utils.files import write_text
from dakit.utils.spreadsheet import as_text


def prediction_table(
    domain: Domain, probabilities: NDArray[Any], classes: Classes, problems: bool = False
) -> pd.DataFrame:
    """Every input column, then the outputs. A row that has none says why under `problem`."""
    outputs = pd.DataFrame(
        probabilities.astype(float).round(6),
        index=list(domain.places),
        columns=[f"p_{name}" for name in classes.names],
    )
    outputs.insert(0, "prediction", [classes.names[i] for i in probabilities.argmax(1)])
    if problems or domain.problems:
        outputs = outputs.join(pd.Series(domain.problems, name="problem", dtype=str), how="outer")
    taken = {column_key(name) for name in outputs.columns}
    inputs = domain.table.loc[outputs.index].rename(
        columns=lambda name: f"input_{name}" if column_key(name) in taken else name
    )
    return pd.concat([inputs, outputs], axis=1)


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """CSV in which a spreadsheet runs no cell as a formula."""
    columns = [
        column if column.dtype.kind in "fiub" else column.map(as_text, na_action="ignore")
        for _, column in table.items()
    ]
    safe = pd.concat(columns, axis=1).rename(columns=as_text)
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    write_text(path, to_csv(table))


@dataclass
class Survey:
    """What a first pass over chunked data finds. Any error in the file comes before any output."""

    spool: IO[bytes]
    """A private, temporary file in which the chunks wait."""
    chunks: int = 0
    rows: int = 0
    columns: dict[str, None] = field(default_factory=dict)
    problems: Counter[str] = field(default_factory=Counter)

    def add(self, chunk: Domain) -> None:
        pickle.dump(chunk, self.spool, pickle.HIGHEST_PROTOCOL)
        self.chunks += 1
        self.rows += len(chunk.table)
        self.columns |= dict.fromkeys(chunk.table.columns)
        self.problems.update(chunk.problems.values())

    def csv(self, model: Model) -> Iterator[tuple[int, str]]:
        """For each chunk, its number of rows and its lines. All have the same columns."""
        self.spool.seek(0)
        for number in range(self.chunks):
            chunk = pickle.load(self.spool)
            chunk = replace(chunk, table=chunk.table.reindex(columns=list(self.columns)))
            table = prediction_table(
                chunk, model.probabilities(chunk.rows), model.classes, bool(self.problems)
            )
            yield len(table), to_csv(table, header=not number)
