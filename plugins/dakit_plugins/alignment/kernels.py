"""Maximum mean discrepancy."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor

import dakit
from dakit_plugins.alignment.gaussian import PairWeights, kernel_sum


def discrepancy(
    parts: Sequence[Tensor], sources: int, bandwidth: float | None = None, unbiased: bool = False
) -> Tensor:
    """MMD squared under Gaussian kernels. The first `sources` rows are the source's."""
    sizes = sources, len(parts[0]) - sources
    within = [1 / (size * (size - unbiased)) for size in sizes]
    across = -1 / (sizes[0] * sizes[1])
    total = kernel_sum(parts, PairWeights(sources, within[0], across, within[1]), bandwidth)
    # Each row's kernel with itself is 1.
    return total - sum(1 / (size - 1) for size in sizes) if unbiased else total.clamp_min(0)


class Mmd(dakit.Alignment):
    """Squared maximum mean discrepancy (Gretton et al. 2012) under five Gaussian kernels.

    The `linear` kernel gives the squared distance between the means. The `unbiased` estimate
    drops each row's match with itself, and may be negative.
    """

    def __init__(
        self,
        kernel: Literal["gaussian", "linear"] = "gaussian",
        bandwidth: PositiveFloat | None = None,
        unbiased: bool = False,
    ) -> None:
        super().__init__()
        self.kernel, self.bandwidth, self.unbiased = kernel, bandwidth, unbiased
        self.min_rows = 2 if unbiased else 1
        self.properties = {"symmetric", "shift-invariant", "rotation-invariant"}
        if not unbiased:
            self.properties |= {"non-negative", "zero-on-equal"}
        if kernel == "gaussian" and bandwidth is None:
            self.properties |= {"scale-invariant"}

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        if self.kernel == "gaussian":
            rows = torch.cat([source, target])
            return discrepancy([rows], len(source), self.bandwidth, self.unbiased)
        gap = (source.mean(0) - target.mean(0)).square().sum()
        if self.unbiased:
            return gap - source.var(0).sum() / len(source) - target.var(0).sum() / len(target)
        return gap


class JointMmd(dakit.Alignment):
    """MMD under the product of a kernel on features and one on predictions (Long et al. 2017)."""

    properties = {"symmetric", "non-negative", "zero-on-equal", "shift-invariant"}
    needs_classes = True

    def setup(self, setup: dakit.Setup) -> None:
        self.widths = [setup.features, setup.classes]

    def inputs(self, view: dakit.View) -> Tensor:
        return torch.cat([view.features, view.logits.softmax(1)], 1)

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        return discrepancy(torch.cat([source, target]).split(self.widths, 1), len(source))
