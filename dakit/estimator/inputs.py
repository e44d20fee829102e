"""Turns Python objects into domains, by the same rules as files, and files into such objects."""

import logging
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from dakit.data.columns import Columns, column_key
from dakit.data.domain import Domain
from dakit.data.loading import load_domain
from dakit.data.tables import Table, to_domain
from dakit.interfaces.reader import Matrix
from dakit.interfaces.rows import Kind
from dakit.utils.errors import UserError
from dakit.utils.spreadsheet import cell_text

log = logging.getLogger(__name__)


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


def read(
    data: str | PathLike[str],
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    aspect_column: str | None = None,
) -> tuple[Any, NDArray[Any] | None]:
    """The usable rows of a file, folder or public set, as X and y for `DomainAdapter`.

    y is None if there are no labels; an unlabelled row among labelled ones has an empty string.
    """
    names = ([name] if name else [] for name in (text_column, label_column, aspect_column))
    domain = load_domain(str(data), Columns(*names))
    if domain.remarks():
        log.warning("%s", domain.summary())
    rows, labels = domain.rows, np.array(domain.labels) if any(domain.labels) else None
    if rows.features is not None:
        named = rows.feature_names
        return pd.DataFrame(rows.features, columns=named) if named else rows.features, labels
    X = pd.DataFrame({"text": rows.texts})
    if rows.aspects:
        X["aspect"] = [
            text[slice(*span)] for text, span in zip(rows.texts, rows.aspects, strict=True)
        ]
        X[["start", "end"]] = rows.aspects
    return X, labels
