"""Turns Python objects into raw data, and files into such objects."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from dakit.data.columns import Columns
from dakit.data.domain import Domain, unify_spellings
from dakit.data.loading import fitted_modality, read_raw
from dakit.data.raw import RawData
from dakit.interfaces.modality import Modality, Table
from dakit.interfaces.reader import Matrix
from dakit.registry.catalog import catalog
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)


def is_matrix(X: Any) -> bool:
    """Whether X is known by the places of its numbers, and not by names or as a list of texts."""
    if isinstance(X, str):
        raise UserError("Expected a list of texts, not one string.")
    if isinstance(X, pd.DataFrame):
        unnamed = not any(isinstance(name, str) for name in X.columns)
        return unnamed and all(map(pd.api.types.is_numeric_dtype, X.dtypes))
    flat = isinstance(X, list | tuple) or (not issparse(X) and getattr(X, "ndim", 0) == 1)
    return not (flat and any(isinstance(item, str | PathLike) for item in X))


def as_raw(
    name: str,
    X: Any,
    labels: Sequence[str] | None = None,
    columns: Columns | None = None,
    modality: Modality | None = None,
) -> RawData:
    """X's own label column, if it has one, is never a label. `modality` is the source's."""
    if is_matrix(X):
        checks = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan", "input_name": name}
        values = check_array(X, dtype=np.float32, **checks)
        cells = pd.DataFrame(index=range(values.shape[0]))
        table = Table(name, cells, Matrix(values, states_width=True))
    else:
        table = _named_table(name, X, columns or Columns(), modality)
    if labels is not None and len(labels) != len(table):
        raise UserError(f"{name} has {len(table)} rows, and there are {len(labels)} labels.")
    given = [""] * len(table) if labels is None else labels
    return RawData(name, [table], table.cells, given, ["train"] * len(table), exact_labels=True)


def _named_table(name: str, X: Any, columns: Columns, modality: Modality | None) -> Table:
    """A lone column of strings needs no name: it takes that of the first modality that it suits."""
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame([fspath(x) if isinstance(x, PathLike) else x for x in X], dtype=object)
    elif len(X.columns) > 1 or not pd.api.types.is_string_dtype(X.iloc[:, 0]):
        return Table(name, X.reset_index(drop=True), aliases=asdict(columns))
    cells = X.reset_index(drop=True)
    for candidate in [modality] if modality else catalog().ranked("modality").values():
        if len(candidate.roles) == 1:
            table = Table(name, cells.set_axis(list(candidate.roles), axis=1))
            if modality or candidate.suits(table):
                return table
    return Table(name, cells)


def read(
    data: str | PathLike[str],
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    aspect_column: str | None = None,
    image_column: str | None = None,
    format: str | None = None,
) -> tuple[Any, NDArray[Any] | None]:
    """Read the usable rows of a file, folder or public set, as the commands do.

    Parameters
    ----------
    data
        A file, a folder, or the name of a public set.
    text_column, label_column, aspect_column, image_column
        Another name for that column.
    format
        The format of files whose ending does not tell it.

    Returns
    -------
    X, y
        The input of an estimator's `fit`. y holds strings, each label in one spelling. It is None
        if no row has a label; an unlabelled row among labelled ones has an empty string.

    Examples
    --------
    >>> X, y = dakit.read("examples/demo/cafes.csv")
    >>> list(X.columns)
    ['text', 'aspect', 'start', 'end']
    """
    names = text_column, label_column, aspect_column, image_column
    columns = Columns(*([name] if name else [] for name in names))
    raw = read_raw(str(data), columns, format)
    modality = fitted_modality(raw)
    columns.check_found(raw.cells.columns, modality.roles)
    reading = modality.read(raw.tables)
    (domain,) = unify_spellings([Domain.from_reading(raw, modality, reading)])
    if domain.remarks():
        log.warning("%s", domain.summary())
    labels = np.array(domain.labels) if any(domain.labels) else None
    return modality.as_python(raw.tables, reading), labels
