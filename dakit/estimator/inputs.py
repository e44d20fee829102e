"""Turns Python objects into domains, by the same rules as files."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from dakit.data.columns import Columns, column_key
from dakit.data.domain import Domain
from dakit.data.tables import Table, to_domain
from dakit.interfaces.errors import UserError
from dakit.interfaces.reader import Matrix
from dakit.interfaces.rows import Kind
from dakit.interfaces.spreadsheet import cell_text


def text_table(X: Any, columns: Columns) -> pd.DataFrame | None:
    """X as a table of strings, if it holds texts."""
    if isinstance(X, str):
        raise UserError("Expected a list of texts, not one string.")
    if isinstance(X, pd.DataFrame):
        if len(X.columns) == 1 and pd.api.types.is_string_dtype(X.iloc[:, 0]):
            X = X.set_axis(["text"], axis=1)
        if columns.find("text", X, "X") is None:
            return None
        roles = [columns.find(role, X, "X") for role in ("text", "aspect", "start", "end")]
        return X[[name for name in roles if name is not None]].map(cell_text).reset_index(drop=True)
    flat = isinstance(X, list | tuple) or (not issparse(X) and getattr(X, "ndim", 0) == 1)
    if flat and any(isinstance(item, str) for item in X):
        return pd.DataFrame({"text": list(map(cell_text, X))})
    return None


def as_domain(name: str, X: Any, labels: Any, columns: Columns, kind: Kind | None) -> Domain:
    """A label column beside texts is ignored: only `labels` count."""
    cells = None if labels is None else list(map(cell_text, labels))
    if (table := text_table(X, columns)) is not None:
        if cells is not None:
            if len(cells) != len(table):
                raise UserError(f"{name} has {len(table)} rows, and there are {len(cells)} labels.")
            table["label"] = cells
        return to_domain(name, [Table(name, "train", table)], columns, kind)
    values = check_array(X, accept_sparse="csr", dtype=np.float32, input_name=name)
    named = isinstance(X, pd.DataFrame) and all(isinstance(column, str) for column in X.columns)
    matrix = Matrix(values, cells, tuple(map(column_key, X.columns)) if named else ())
    return to_domain(name, [Table.of(name, "train", matrix)], columns, kind)
