"""Moves rows to the host, where NumPy's solvers run, and brings the solutions back."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

Array = NDArray[Any]


def as_array(tensor: Tensor) -> Array:
    """The tensor's values. On the CPU they are shared, so never write to them."""
    return tensor.numpy(force=True)


def tensor_like(other: Tensor, values: ArrayLike) -> Tensor:
    """A copy of the values, with the other tensor's type and device."""
    return other.new_tensor(np.array(values, order="C"))
