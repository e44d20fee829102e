"""Weighted sums of a Gaussian kernel over all pairs of rows, in bounded memory."""

from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from itertools import combinations_with_replacement, pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor

from dakit.nn import product

_SCALES = 5
_SMALLEST_BANDWIDTH = 1e-12
# A CPU tile stays in the cache through all the passes over it.
_CPU_TILE_ROWS, _DEVICE_TILE_ROWS = 256, 2048


class PairWeights(NamedTuple):
    """The weight of a pair of rows. The first `sources` rows are the source's."""

    sources: int
    within_source: float
    across: float
    within_target: float


def kernel_sum(parts: Sequence[Tensor], weights: PairWeights, bandwidth: float | None) -> Tensor:
    """The weighted sum, over pairs of rows, of the product of the parts' kernels.

    A part's kernel is the mean of exp(-|x - y|^2 / (2^j m)) for j from -2 to 2, where m is
    `bandwidth`, or else the mean squared distance between its rows. The gradient follows that
    distance too. If it did not, it would always shrink the features, until they are all zero.
    """
    wanted = torch.is_grad_enabled() and any(part.requires_grad for part in parts)
    factors = [0.5 / bandwidth if bandwidth else _factor(part.detach()) for part in parts]
    return _KernelSum.apply(weights, factors, wanted, *parts)


def _factor(rows: Tensor) -> Tensor:
    """1 / 2m, where m is the mean squared distance between the rows."""
    centred = (rows - rows.mean(0)).flatten()
    doubled = centred.dot(centred).mul_(4 / (len(rows) - 1))
    return doubled.clamp_min_(2 * _SMALLEST_BANDWIDTH).reciprocal_()


class _Kernel:
    """One part's rows, extended by two columns, so that its widest kernel is exp(left right')."""

    def __init__(self, rows: Tensor, factor: Tensor | float) -> None:
        self.rows = rows = rows - rows.mean(0)
        self.factor = factor
        halves = (rows * rows).sum(1, keepdim=True).mul_(-0.5)
        ones = torch.ones_like(halves)
        self.left = torch.cat([rows, halves, ones], 1)
        self.right = torch.cat([rows, ones, halves], 1).mul_(self.factor)
        self.pulls = torch.zeros_like(self.left)

    def kernel_and_slope(self, here: slice, there: slice) -> Sequence[Tensor]:
        """A tile of the kernel, and of its derivative by the exponent, both flattened."""
        exponent = product(self.left[here], self.right[there]).view(-1)
        powers = exponent.new_empty(_SCALES, len(exponent))
        each = powers.unbind()
        torch.exp(exponent.clamp_max_(0), out=each[0])
        # Halving the bandwidth squares the kernel.
        for wider, narrower in pairwise(each):
            torch.mul(wider, wider, out=narrower)
        return torch.mm(_mixtures(powers.dtype, powers.device), powers).unbind()

    def pull(self, slopes: Tensor, here: slice, there: slice) -> None:
        others = self.left[there]
        slopes = slopes.view(-1, len(others))
        self.pulls[here].add_(product(slopes, others.T))
        if here != there:
            self.pulls[there].addmm_(slopes.T, self.left[here])

    def gradient(self) -> Tensor:
        """Half the rows' gradient. The column of ones has summed each row's slopes."""
        weighted, totals = self.pulls[:, :-2], self.pulls[:, -1:]
        gradient = weighted.addcmul(totals, self.rows, value=-1).mul_(self.factor)
        if not isinstance(self.factor, Tensor):
            return gradient
        # With the rows' own bandwidth, scaling them changes nothing.
        outward = gradient.flatten().dot(self.rows.flatten()).mul_(self.factor)
        return gradient.addcmul_(outward, self.rows, value=-4 / (len(self.rows) - 1))


def _sum(
    parts: Sequence[_Kernel], weights: PairWeights, wanted: bool
) -> tuple[Tensor, list[Tensor]]:
    """The value and, if `wanted`, half its gradients: a tile at a time, over half the pairs."""
    rows = parts[0].rows
    value = rows.new_zeros(())
    size = _CPU_TILE_ROWS if rows.is_cpu else _DEVICE_TILE_ROWS
    tiles = [slice(start, min(start + size, len(rows))) for start in range(0, len(rows), size)]
    for here, there in combinations_with_replacement(tiles, 2):
        kernels, slopes = zip(*(part.kernel_and_slope(here, there) for part in parts), strict=True)
        shape = _split(here, weights.sources), _split(there, weights.sources)
        shares = _shares(*shape, weights[1:], rows.dtype, rows.device)
        # In place: a kept scalar for each tile would pin the tile's freed memory.
        value.add_(reduce(torch.mul, kernels).dot(shares), alpha=1 if here == there else 2)
        for number, part in enumerate(parts if wanted else ()):
            others = [shares, *kernels[:number], *kernels[number + 1 :]]
            part.pull(reduce(Tensor.mul_, others, slopes[number]), here, there)
    return value, [part.gradient() for part in parts]


def _split(tile: slice, sources: int) -> tuple[int, int]:
    """How many of a tile's rows are the source's, and how many the target's."""
    cut = min(max(sources, tile.start), tile.stop)
    return cut - tile.start, tile.stop - cut


@lru_cache(maxsize=16)
def _shares(
    here: tuple[int, int],
    there: tuple[int, int],
    weights: tuple[float, float, float],
    dtype: torch.dtype,
    device: torch.device,
) -> Tensor:
    shares = torch.full((sum(here), sum(there)), weights[1], dtype=dtype, device=device)
    shares[: here[0], : there[0]].fill_(weights[0])
    shares[here[0] :, there[0] :].fill_(weights[2])
    return shares.view(-1)


@cache
def _mixtures(dtype: torch.dtype, device: torch.device) -> Tensor:
    speeds = 2 ** torch.arange(_SCALES, dtype=dtype, device=device)
    return torch.stack([torch.ones_like(speeds), speeds]) / _SCALES


class _KernelSum(torch.autograd.Function):
    """Finds the gradients in the same pass as the value, so that no tile is kept."""

    @staticmethod
    def forward(
        ctx: Any, weights: PairWeights, factors: Sequence[Tensor | float], wanted: bool, *parts: Any
    ) -> Tensor:
        kernels = [_Kernel(rows, factor) for rows, factor in zip(parts, factors, strict=True)]
        value, ctx.halves = _sum(kernels, weights, wanted)
        return value

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, None, *(half * (2 * grad) for half in ctx.halves)
