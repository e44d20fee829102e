"""The two domains' rows, as the solvers take them."""

import numpy as np
import torch
from numpy.typing import NDArray

import dakit
from dakit.nn import Array, as_array

# The mean and covariance of fewer rows would spell the rows out in the saved model.
_FEWEST_ROWS = 3


def domains(features: dakit.Features) -> tuple[Array, Array]:
    """The source and target rows, if there are enough of them to adapt."""
    for name, rows in (("source", features.source), ("target", features.target)):
        if len(rows) < _FEWEST_ROWS:
            raise dakit.UserError(
                f"A direct fit needs at least {_FEWEST_ROWS} {name} rows, and got {len(rows)}. "
                "Give more rows, or train the source-only recipe `linear`."
            )
    return as_array(features.source), as_array(features.target)


def at_most(count: int, rows: Array) -> NDArray[np.int64] | slice:
    """An index of up to `count` of the rows, drawn with torch's seeded generator."""
    if len(rows) <= count:
        return slice(None)
    return torch.randperm(len(rows))[:count].sort().values.numpy()


def require_width(rows: Array, max_width: int) -> None:
    """Refuse features whose square matrices would take too much time and memory."""
    if (width := rows.shape[1]) > max_width:
        raise dakit.UserError(
            f"{width:,} features need a {width:,} by {width:,} matrix, and `max_width` is "
            f"{max_width:,}. Put the stage `subspace` first, or raise `max_width`."
        )
