"""The table on which an export is checked."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

import dakit
from dakit_plugins.features.columns import Category, Column, Date

_PROBE_ROWS, _MOST_PROBE_VALUES = 24, 3000
_DATES = ["2020-02-29", "1999-12-31 23:59:30", "3 Mar 2011", "July 4, 2024 1:05 pm", "", "soon"]
_TEXTS = ["The soup was good", "", "NO, not again!", "café 你好"]


def varied_table(
    numbers: Sequence[str], width: int, fill: Sequence[float], columns: Sequence[Column]
) -> dakit.Table:
    """Rows near the source's means and far from them, with gaps and unseen values."""
    random, cells = np.random.default_rng(0), pd.DataFrame(index=range(_PROBE_ROWS))
    if width and not fill:
        counts = np.zeros((_PROBE_ROWS, _MOST_PROBE_VALUES), np.float32)
        for row, length in zip(counts, np.geomspace(1, counts.shape[1], len(counts)), strict=True):
            row[: int(length) - 1] = random.integers(1, 4, int(length) - 1)
        # The first columns are often the commonest.
        places = (width * random.random(counts.shape) ** 3).astype(int)
        filled = counts.nonzero()
        matrix = sparse.csr_array(
            (counts[filled], (filled[0], places[filled])), (len(cells), width)
        )
        if not numbers:
            return dakit.Table("synthetic", cells, dakit.Matrix(matrix, states_width=True))
        values = matrix.toarray()
    else:
        spread = np.geomspace(0.01, 3, _PROBE_ROWS)[:, None] * (np.abs(fill) + 0.01)
        values = random.normal(fill, spread).astype(np.float32)
        values[::3][random.random(values[::3].shape) < 0.3] = np.nan
    if not numbers and not columns:
        return dakit.Table("synthetic", cells, dakit.Matrix(values))
    others = {c.name: random.choice(_examples(c), _PROBE_ROWS).tolist() for c in columns}
    return dakit.Table(
        "synthetic", pd.DataFrame(dict(zip(numbers, values.T, strict=True)) | others)
    )


def _examples(column: Column) -> list[str]:
    if isinstance(column, Category):
        return [*column.values, "", "something unseen", column.values[0].upper()]
    return _DATES if isinstance(column, Date) else _TEXTS
