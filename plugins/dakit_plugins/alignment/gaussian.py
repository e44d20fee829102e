"""Weighted sums of a Gaussian kernel over all pairs of rows, in bounded memory."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations_with_replacement
from typing import Any

import torch
from torch import Tensor

from dakit_plugins.layers.dense import product

_SCALES = 5
_SMALLEST_BANDWIDTH = 1e-12
# A CPU tile stays in the cache through all the passes over it.
_CPU_TILE_ROWS, _DEVICE_TILE_ROWS = 256, 4096


def kernel_sum(
    parts: Sequence[Tensor], sources: int, weights: Tensor, bandwidth: float | None = None
) -> Tensor:
    """The sum over pairs of rows of `weights[domain, domain]` times the parts' kernels' product.

    The first `sources` rows are domain 0, and `weights` is symmetric. A part's kernel is the mean
    of exp(-|x - y|^2 / (2^j m)) for j from -2 to 2, where m is `bandwidth`, or else the mean
    squared distance between its rows, held constant.
    """
    scales = [bandwidth or _mean_squared_distance(part.detach()) for part in parts]
    return _KernelSum.apply(sources, weights, scales, torch.is_grad_enabled(), *parts)


def _mean_squared_distance(rows: Tensor) -> Tensor:
    centred = (rows - rows.mean(0)).flatten()
    return centred.dot(centred).mul_(2 / (len(rows) - 1)).clamp_min_(_SMALLEST_BANDWIDTH)


class _Part:
    """Rows in units of the widest kernel, which is then exp(`left` @ `right`.T)."""

    def __init__(self, rows: Tensor, bandwidth: Tensor | float) -> None:
        rows = rows - rows.mean(0)
        lengths = torch.linalg.vecdot(rows, rows)[:, None]
        widest = 4 * bandwidth
        self.unit = (2 / widest) ** 0.5
        rows, lengths, ones = rows.mul_(self.unit), lengths / -widest, torch.ones_like(lengths)
        self.left = torch.cat([rows, lengths, ones], 1)
        self.right = torch.cat([rows, ones, lengths], 1)
        self.pulls = torch.zeros_like(self.left)

    def kernel_and_slope(self, here: slice, there: slice) -> tuple[Tensor, Tensor]:
        power = product(self.left[here], self.right[there]).clamp_max_(0).exp_()
        kernel, slope = power.clone(), power.clone()
        # Halving the bandwidth squares the kernel.
        for scale in range(1, _SCALES):
            kernel.add_(power.mul_(power))
            slope.add_(power, alpha=2**scale)
        return kernel, slope

    def pull(self, slope: Tensor, here: slice, there: slice) -> None:
        self.pulls[here] += product(slope, self.left[there].T)
        if here != there:
            self.pulls[there] += slope.T @ self.left[here]

    def gradient(self) -> Tensor:
        """The column of ones has summed each row's slopes."""
        rows, weighted, totals = self.left[:, :-2], self.pulls[:, :-2], self.pulls[:, -1:]
        return weighted.addcmul(totals, rows, value=-1).mul_(2 * self.unit)


class _KernelSum(torch.autograd.Function):
    """Takes the gradient in the same pass, a tile at a time, over half the pairs."""

    @staticmethod
    def forward(
        ctx: Any, sources: int, weights: Tensor, scales: Sequence[Any], grad: bool, *rows: Tensor
    ) -> Tensor:
        parts = list(map(_Part, rows, scales))
        size = _CPU_TILE_ROWS if weights.is_cpu else _DEVICE_TILE_ROWS
        domains = (torch.arange(len(rows[0]), device=weights.device) >= sources).long()
        by_row = weights.div(_SCALES ** len(parts))[:, domains]
        tiles = [slice(start, start + size) for start in range(0, len(domains), size)]
        sums = []
        for here, there in combinations_with_replacement(tiles, 2):
            kernels, slopes = zip(*(p.kernel_and_slope(here, there) for p in parts), strict=True)
            shares = by_row[:, there].index_select(0, domains[here])
            total = reduce(torch.mul, kernels, shares).sum()
            sums += [total] * (1 if here == there else 2)
            for number, part in enumerate(parts if grad else ()):
                others = [shares, *kernels[:number], *kernels[number + 1 :]]
                part.pull(reduce(Tensor.mul_, others, slopes[number]), here, there)
        ctx.save_for_backward(*(part.gradient() for part in parts))
        return torch.stack(sums).sum()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, None, None, *(grad * each for each in ctx.saved_tensors)
