"""Predictions as a table beside the input."""

from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from dakit.data.columns import column_key
from dakit.data.domain import Domain
from dakit.data.labels import Classes
from dakit.interfaces.files import write_text
from dakit.interfaces.spreadsheet import as_text


def prediction_table(domain: Domain, probabilities: NDArray[Any], classes: Classes) -> pd.DataFrame:
    """Every input column, then the outputs. A row that has none says why under `problem`."""
    outputs = pd.DataFrame(
        probabilities.astype(float).round(6),
        index=list(domain.places),
        columns=[f"p_{name}" for name in classes.names],
    )
    outputs.insert(0, "prediction", [classes.names[i] for i in probabilities.argmax(1)])
    if domain.problems:
        outputs = outputs.join(pd.Series(domain.problems, name="problem"), how="outer")
    taken = {column_key(name) for name in outputs.columns}
    inputs = domain.table.loc[outputs.index].rename(
        columns=lambda name: f"input_{name}" if column_key(name) in taken else name
    )
    return pd.concat([inputs, outputs], axis=1)


def to_csv(table: pd.DataFrame) -> str:
    """CSV in which a spreadsheet runs no cell as a formula."""
    columns = [
        column if column.dtype.kind in "fiub" else column.map(as_text, na_action="ignore")
        for _, column in table.items()
    ]
    safe = pd.concat(columns, axis=1).rename(columns=as_text)
    return safe.to_csv(index=False, lineterminator="\n")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    write_text(path, to_csv(table))
