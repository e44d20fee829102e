"""Predictions as a table beside the input."""

import pickle
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from io import StringIO
from pathlib import Path
from typing import IO, Any

import pandas as pd
from numpy.typing import NDArray

from dakit.data.domain import Domain
from dakit.interfaces.task import Task
from dakit.training.model import Model
from dakit.utils.files import write_text
from dakit.utils.spreadsheet import as_text, column_key


def prediction_table(
    domain: Domain, outputs: NDArray[Any], task: Task, problems: bool = False
) -> pd.DataFrame:
    """Every input column, then the outputs. A row that has none says why under `problem`."""
    found = pd.DataFrame(task.columns(outputs), index=list(domain.places))
    if problems or domain.problems:
        found = found.join(pd.Series(domain.problems, name="problem", dtype=str), how="outer")
    taken, present = set(map(column_key, found.columns)), set(map(column_key, domain.table.columns))

    def free(name: Any) -> Any:
        if column_key(name) not in taken:
            return name
        while column_key(name := f"input_{name}") in present:
            pass
        return name

    return pd.concat([domain.table.loc[found.index].rename(columns=free), found], axis=1)


class _UnixLines(StringIO):
    """Ends each row with `\\n`. The csv module quotes a lone `\\r` only if rows end with one."""

    def write(self, row: str) -> int:
        return super().write(row.removesuffix("\r\n") + "\n")


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """CSV in which a spreadsheet runs no cell as a formula."""
    columns = [
        column if column.dtype.kind in "fiub" else column.map(as_text, na_action="ignore")
        for _, column in table.items()
    ]
    safe, lines = pd.concat(columns, axis=1).rename(columns=as_text), _UnixLines()
    safe.to_csv(lines, index=False, header=header, lineterminator="\r\n")
    return lines.getvalue()


def write_csv(table: pd.DataFrame, path: Path) -> None:
    write_text(path, to_csv(table))


@dataclass
class ChunkSpool:
    """Holds data that is read in chunks, so that any error in the file comes before any output."""

    spool: IO[bytes]
    """A private, temporary file in which the chunks wait."""
    chunks: int = 0
    rows: int = 0
    columns: dict[str, None] = field(default_factory=dict)
    problems: Counter[str] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)

    def add(self, chunk: Domain) -> None:
        pickle.dump(chunk, self.spool, pickle.HIGHEST_PROTOCOL)
        self.chunks += 1
        self.rows += len(chunk.table)
        self.columns |= dict.fromkeys(chunk.table.columns)
        self.problems.update(chunk.problems.values())
        self.notes.update(chunk.notes)

    def remarks(self) -> list[str]:
        """A phrase for each rule that applied, with its count."""
        counts = {
            f"left out: {cause}": count for cause, count in self.problems.items()
        } | self.notes
        return [f"{count:,} {rule}" for rule, count in counts.items() if count]

    def csv(self, model: Model) -> Iterator[tuple[int, str]]:
        """For each chunk, its number of rows and its lines. All have the same columns."""
        self.spool.seek(0)
        for number in range(self.chunks):
            chunk = pickle.load(self.spool)
            chunk = replace(chunk, table=chunk.table.reindex(columns=list(self.columns)))
            table = prediction_table(
                chunk, model.outputs(chunk.rows), model.task, bool(self.problems)
            )
            yield len(table), to_csv(table, header=not number)
