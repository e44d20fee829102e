"""Terms for several heads on one encoder, as in ACAN (Qu et al. 2019)."""

from collections.abc import Sequence

import torch
from pydantic import PositiveInt
from torch import Tensor

import dakit
from dakit.nn import sliced_wasserstein

_SMALLEST_SQUARE = 1e-7


class HeadDiscrepancy(dakit.PseudoLabel):
    """The mean over target rows and classes of |p_1 - p_2|, for two heads (Saito et al. 2018)."""

    properties = {"non-negative"}

    def setup(self, setup: dakit.Setup) -> None:
        setup.require(len(setup.network.heads) == 2, "two heads; set `heads: 2`")

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        return self.distance(*target.head_logits.softmax(-1))

    def distance(self, first: Tensor, second: Tensor) -> Tensor:
        return (first - second).abs().mean()


class SlicedDiscrepancy(HeadDiscrepancy):
    """The sliced Wasserstein distance between two heads' target predictions (Lee et al. 2019)."""

    def __init__(self, projections: PositiveInt = 128) -> None:
        super().__init__()
        self.projections = projections

    def distance(self, first: Tensor, second: Tensor) -> Tensor:
        return sliced_wasserstein(first, second, self.projections)


class NeighbourGraph(dakit.PseudoLabel):
    """Pairs the two halves of a batch, and pulls a pair together if it is predicted alike.

    With d the root mean squared difference, a pair costs d^2 if so, else max(0, 1 - d)^2.
    """

    properties = {"non-negative", "order-dependent"}
    min_rows = 2

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        labels = target.head_logits.detach().softmax(-1).sum(0).argmax(1)
        # With an odd number of rows, the middle one is in two pairs.
        half = (len(labels) + 1) // 2
        squares = (target.features[:half] - target.features[-half:]).square().mean(1)
        apart = (1 - squares.clamp_min(_SMALLEST_SQUARE).sqrt()).relu().square()
        return torch.where(labels[:half] == labels[-half:], squares, apart).mean()
