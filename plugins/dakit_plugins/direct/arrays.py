"""Moves rows to the host, where the solvers run, and brings the solutions back."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

import dakit

Array = NDArray[Any]

# The mean and covariance of fewer rows would spell the rows out in the saved model.
_FEWEST_ROWS = 3


def on_host(tensor: Tensor) -> Array:
    """The tensor's values. On the CPU they are shared, so never write to them."""
    return tensor.detach().cpu().numpy()


def like(features: Tensor, values: ArrayLike) -> Tensor:
    """The values as a tensor with the features' type and device."""
    return torch.tensor(np.array(values, order="C"), dtype=features.dtype, device=features.device)


def domains(features: dakit.Features) -> tuple[Array, Array]:
    """The source and target rows, if there are enough of them to adapt."""
    for name, rows in (("source", features.source), ("target", features.target)):
        if len(rows) < _FEWEST_ROWS:
            raise dakit.UserError(
                f"A direct fit needs at least {_FEWEST_ROWS} {name} rows, and got {len(rows)}. "
                "Give more rows, or train the source-only recipe `linear`."
            )
    return on_host(features.source), on_host(features.target)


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
