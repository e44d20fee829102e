"""Distances from optimal transport."""

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

import dakit


def squared_distances(left: Tensor, right: Tensor) -> Tensor:
    lengths = left.square().sum(1, keepdim=True) + right.square().sum(1)
    return torch.addmm(lengths, left, right.T, alpha=-2).clamp_min(0)


def sliced_wasserstein(left: Tensor, right: Tensor, projections: int) -> Tensor:
    """The squared 2-Wasserstein distance along random directions, exact for any two sizes."""
    directions = F.normalize(torch.randn(left.shape[1], projections, device=left.device), dim=0)
    n, m = len(left), len(right)
    # The quantile functions are constant between these points, in units of 1 / (n m).
    steps = np.union1d(np.arange(n + 1) * m, np.arange(m + 1) * n)
    on_device = dakit.Segments([], left.device).tensor
    first, second = (
        (rows @ directions.to(rows.dtype)).sort(0).values[on_device(steps[:-1] // other)]
        for rows, other in ((left, m), (right, n))
    )
    return on_device(np.diff(steps) / (n * m)).to(left.dtype) @ (first - second).square().mean(1)


class SlicedWasserstein(dakit.Alignment):
    """The sliced Wasserstein distance between the domains' features (Rabin et al. 2011)."""

    properties = {"symmetric", "non-negative", "zero-on-equal", "shift-invariant"}

    def __init__(self, projections: PositiveInt = 128) -> None:
        super().__init__()
        self.projections = projections

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        return sliced_wasserstein(source, target, self.projections)


class JointTransport(dakit.Term):
    """DeepJDOT (Damodaran et al. 2018): the least cost of moving the source batch to the target's.

    A pair costs `distance` times its squared distance, plus `agreement` times the target row's
    cross-entropy against the source row's label.
    """

    properties = {"non-negative", "shift-invariant", "rotation-invariant"}

    def __init__(self, distance: NonNegativeFloat = 0.1, agreement: NonNegativeFloat = 1.0) -> None:
        super().__init__()
        self.distance, self.agreement = distance, agreement

    def forward(self, step: dakit.Step) -> Tensor:
        import ot

        cost = self.distance * squared_distances(step.source.features, step.target.features)
        cost = cost - self.agreement * step.target.logits.log_softmax(1).T[step.labels]
        plan = ot.emd(*map(ot.unif, cost.shape), cost.numpy(force=True).astype(np.float64))
        return (cost.new_tensor(plan) * cost).sum()
