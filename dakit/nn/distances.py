"""Distances between sets of rows."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from dakit.interfaces.batch import Segments


def squared_distances(left: Tensor, right: Tensor) -> Tensor:
    lengths = left.square().sum(1, keepdim=True) + right.square().sum(1)
    return torch.addmm(lengths, left, right.T, alpha=-2).clamp_min(0)


def sliced_wasserstein(left: Tensor, right: Tensor, projections: int) -> Tensor:
    """The squared 2-Wasserstein distance along random directions, exact for any two sizes."""
    directions = F.normalize(torch.randn(left.shape[1], projections, device=left.device), dim=0)
    n, m = len(left), len(right)
    # The quantile functions are constant between these points, in units of 1 / (n m).
    steps = np.union1d(np.arange(n + 1) * m, np.arange(m + 1) * n)
    on_device = Segments([], left.device).tensor
    first, second = (
        (rows @ directions.to(rows.dtype)).sort(0).values[on_device(steps[:-1] // other)]
        for rows, other in ((left, m), (right, n))
    )
    return on_device(np.diff(steps) / (n * m)).to(left.dtype) @ (first - second).square().mean(1)
