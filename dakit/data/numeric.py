"""Turns arrays, sparse matrices and numeric tables into rows of features."""

import re
from typing import Any

import numpy as np
import pandas as pd

from dakit.data.columns import Columns, column_key, missing_column
from dakit.data.labels import clean_label
from dakit.interfaces.rows import Rows
from dakit.utils.errors import UserError

_NOT_FEATURES = re.compile(r"|id|index|unnamed: \d+")
_DECIMAL_COMMA = r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?"
_MAYBE_THOUSANDS = r"[-+]?[1-9]\d{0,2},\d{3}"
MAX_SPARSE_WIDTH = 2**22


def matrix_rows(values: Any, file: str, names: tuple[str, ...] = ()) -> Rows:
    if values.ndim != 2 or values.dtype.kind not in "biuf" or not values.shape[1]:
        found = f"{values.dtype} of shape {values.shape}"
        raise UserError(f"{file}: expected numbers of shape (rows, features), not {found}.")
    if not hasattr(values, "tocsr"):
        with np.errstate(over="ignore"):
            return Rows(
                features=np.ascontiguousarray(values, dtype=np.float32), feature_names=names
            )
    if values.shape[1] > MAX_SPARSE_WIDTH:
        raise UserError(
            f"{file}: there may be {MAX_SPARSE_WIDTH:,} features, not {values.shape[1]:,}."
        )
    from scipy.sparse import csr_array

    matrix = csr_array(values, dtype=np.float32, copy=True)
    matrix.check_format()
    matrix.sum_duplicates()
    return Rows(features=matrix)


def table_rows(table: pd.DataFrame, columns: Columns, file: str) -> Rows:
    """Every column but the label and an id or index. A missing cell becomes NaN."""
    label = columns.find("label", table, file)
    names = [n for n in table.columns if n != label and not _NOT_FEATURES.fullmatch(column_key(n))]
    keys = tuple(map(column_key, names))
    if not names:
        raise missing_column("text", table, file)
    if len(set(keys)) < len(keys):
        raise UserError(f"{file}: several feature columns have one name. Rename them.")
    values = np.stack([_numbers(table, name, file) for name in names], 1)
    return matrix_rows(values, file, keys)


def finite_rows(rows: Rows) -> Any:
    """Whether each row is free of missing and infinite values."""
    with np.errstate(invalid="ignore"):
        return np.isfinite((rows.features * 0).sum(1))


def _numbers(table: pd.DataFrame, name: str, file: str) -> Any:
    if table[name].dtype.kind in "biuf":
        return table[name].to_numpy(float, na_value=np.nan)
    cells = table[name].str.strip()
    with_comma = cells[cells.str.fullmatch(_DECIMAL_COMMA)]
    if len(with_comma):
        if (
            with_comma.str.fullmatch(_MAYBE_THOUSANDS).all()
            or cells.str.contains(".", regex=False).any()
        ):
            raise UserError(
                f"{file}: in column {name!r}, does the comma in {with_comma.iloc[0]} mark decimals "
                "or thousands? Save the numbers with decimal points and no thousands marks."
            )
        cells = cells.str.replace(",", ".")
    numbers = pd.to_numeric(cells, errors="coerce")
    for row, cell in table[name][numbers.isna()].items():
        if clean_label(cell):
            raise UserError(
                f"{missing_column('text', table, file)}\nNor is it a table of numeric features: "
                f"row {row + 1} has {cell[:30]!r} under {name!r}."
            )
    return numbers.to_numpy(float, na_value=np.nan)
