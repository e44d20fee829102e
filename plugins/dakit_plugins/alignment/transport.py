"""Distances from optimal transport."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

import dakit
from dakit.nn import sliced_wasserstein, squared_distances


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
    needs_classes = True

    def __init__(self, distance: NonNegativeFloat = 0.1, agreement: NonNegativeFloat = 1.0) -> None:
        super().__init__()
        self.distance, self.agreement = distance, agreement

    def forward(self, step: dakit.Step) -> Tensor:
        import ot

        cost = self.distance * squared_distances(step.source.features, step.target.features)
        cost = cost - self.agreement * step.target.logits.log_softmax(1).T[step.labels]
        plan = ot.emd(*map(ot.unif, cost.shape), cost.numpy(force=True).astype(np.float64))
        return (cost.new_tensor(plan) * cost).sum()
