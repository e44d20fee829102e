"""Maximum mean discrepancy."""

from typing import Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor

import dakit

_SCALES = 5
_SMALLEST_BANDWIDTH = 1e-12


def squared_distances(left: Tensor, right: Tensor) -> Tensor:
    lengths = left.square().sum(1, keepdim=True) + right.square().sum(1)
    return torch.addmm(lengths, left, right.T, alpha=-2).clamp_min(0)


def gaussian_kernel(rows: Tensor, bandwidth: float | None = None) -> Tensor:
    """The mean of exp(-|x - y|^2 / (2^j m)) for j from -2 to 2, for each pair of rows.

    m is `bandwidth`, or else the mean squared distance between rows, held constant.
    """
    rows = rows - rows.mean(0)
    spread = 2 * rows.detach().square().sum() / (len(rows) - 1)
    widest = 4 * (bandwidth or spread.clamp_min(_SMALLEST_BANDWIDTH))
    total = kernel = torch.exp(squared_distances(rows, rows) / -widest)
    # Halving the bandwidth squares the kernel.
    for _ in range(_SCALES - 1):
        kernel = kernel * kernel
        total = total + kernel
    return total / _SCALES


def discrepancy(kernel: Tensor, sources: int, unbiased: bool = False) -> Tensor:
    """MMD squared, from the kernel of all rows; the first `sources` rows are the source's."""
    across = kernel[:sources, sources:].mean()
    blocks = kernel[:sources, :sources], kernel[sources:, sources:]
    if not unbiased:
        return (blocks[0].mean() + blocks[1].mean() - 2 * across).clamp_min(0)
    within = [(block.sum() - block.trace()) / (block.numel() - len(block)) for block in blocks]
    return within[0] + within[1] - 2 * across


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
        if self.kernel == "linear" and not self.unbiased:
            return (source.mean(0) - target.mean(0)).square().sum()
        rows = torch.cat([source, target])
        kernel = rows @ rows.T if self.kernel == "linear" else gaussian_kernel(rows, self.bandwidth)
        return discrepancy(kernel, len(source), self.unbiased)


class JointMmd(dakit.Alignment):
    """MMD under the product of a kernel on features and one on predictions (Long et al. 2017)."""

    properties = {"symmetric", "non-negative", "zero-on-equal", "shift-invariant"}

    def setup(self, setup: dakit.Setup) -> None:
        self.widths = [setup.features, setup.classes]

    def inputs(self, view: dakit.View) -> Tensor:
        return torch.cat([view.features, view.logits.softmax(1)], 1)

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        features, predictions = torch.cat([source, target]).split(self.widths, 1)
        return discrepancy(gaussian_kernel(features) * gaussian_kernel(predictions), len(source))
