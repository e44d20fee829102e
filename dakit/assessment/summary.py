"""Summarises the source's features, so that no later command needs its rows."""

from dataclasses import replace

import torch
from torch import Tensor

from dakit.interfaces.assessment import SourceSummary
from dakit.interfaces.geometry import principal_axes

# These three keep rows out of the summary. The mean of fewer distinct rows would spell them out,
# and so would as many directions as there are rows, or a direction that one outlier sets.
_FEWEST_ROWS = 3
_ROWS_A_FACTOR = 10
_LONGEST_RESIDUAL = 3.0
_MOST_FACTORS = 64
_MOST_BANDS = 16
_TEMPERATURES = torch.logspace(-3, 2, 76, dtype=torch.float64)


def bands(numbers: Tensor, others: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The band of each number and of each of `others`, and each band's mean.

    The bands hold about equally many of `numbers`.
    """
    count = max(min(_MOST_BANDS, len(numbers) // _ROWS_A_FACTOR), 1)
    edges = numbers.sort().values[torch.arange(count) * len(numbers) // count].unique()[1:]
    own, other = (torch.bucketize(each, edges, right=True) for each in (numbers, others))
    return own, other, own.bincount(numbers) / own.bincount()


def summarise(
    features: Tensor,
    groups: Tensor,
    counts: Tensor,
    validation: tuple[Tensor, Tensor],
    values: Tensor | None = None,
) -> SourceSummary:
    """`features` and `groups` are those of a sample, and `counts` those of the whole source."""
    means, shown = _group_means(features, groups, len(counts))
    rows = shown[groups]
    factors, variances = _covariance(features[rows] - means[groups[rows]], features.shape[1])
    weight, bias = _discriminant(means, factors, variances)
    values = torch.empty(0, dtype=torch.float64) if values is None else values
    moments = counts, means, factors, variances, _levels(features[rows])
    summary = SourceSummary(*moments, values, weight, bias, threshold=torch.ones(()))
    return _calibrated(summary, *validation)


def _group_means(features: Tensor, groups: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The means, and which groups have their own. The others get the mean of those."""
    sums = features.new_zeros(count, features.shape[1]).index_add_(0, groups, features)
    means = sums / groups.bincount(minlength=count).clamp_min(1)[:, None]
    marks = (features * torch.randn(features.shape[1])).sum(1)
    distinct = torch.tensor([len(marks[groups == group].unique()) for group in range(count)])
    shown = distinct >= _FEWEST_ROWS
    means[~shown] = means[shown].mean(0).nan_to_num()
    return means, shown


def _covariance(residuals: Tensor, width: int) -> tuple[Tensor, Tensor]:
    if not (rank := min(_MOST_FACTORS, len(residuals) // _ROWS_A_FACTOR)):
        variances = residuals.square().sum(0) / max(len(residuals), 1)
        return residuals.new_zeros(0, width), variances
    lengths = residuals.norm(dim=1, keepdim=True).clamp_min(1e-12)
    residuals = residuals * (_LONGEST_RESIDUAL * lengths.quantile(0.75) / lengths).clamp_max(1)
    axes, along = principal_axes(residuals, rank)
    factors = (axes * along.sqrt()).T
    return factors, (residuals.square().mean(0) - factors.square().sum(0)).clamp_min(0)


def _levels(features: Tensor) -> Tensor:
    if len(features) < _FEWEST_ROWS:
        return torch.full((2, features.shape[1]), torch.nan)
    ends = torch.stack(features.aminmax(dim=0))
    low, high = ((features == end).sum(0) for end in ends)
    return ends.where(
        (low + high >= len(features)) & (low.minimum(high) >= _FEWEST_ROWS), torch.nan
    )


def _discriminant(means: Tensor, factors: Tensor, variances: Tensor) -> tuple[Tensor, Tensor]:
    """Linear discriminant analysis, with the mean variance added to each column's.

    Woodbury's identity inverts the covariance without ever forming it.
    """
    means, factors, variances = means.double(), factors.double(), variances.double()
    ridge = (variances + factors.square().sum(0)).mean()
    diagonal, centre = variances + (ridge if ridge > 1e-12 else 1), means.mean(0)
    offsets, scaled = (means - centre) / diagonal, factors / diagonal
    inner = torch.eye(len(factors)) + scaled @ factors.T
    weight = offsets - offsets @ factors.T @ torch.linalg.solve(inner, scaled)
    return weight.float(), -((means + centre) * weight).sum(1).float() / 2


def _calibrated(summary: SourceSummary, features: Tensor, groups: Tensor) -> SourceSummary:
    """The labels are smoothed by one row's worth, so that a faultless reference keeps doubt."""
    logits = summary.logits(features)
    rows, count = logits.shape
    wanted = torch.eye(count)[groups] * rows + 1 / count
    fits = torch.stack([(wanted * (logits * each).log_softmax(1)).sum() for each in _TEMPERATURES])
    factor = float(_TEMPERATURES[fits.argmax()])
    confidence, predicted = (logits * factor).softmax(1).max(1)
    threshold = confidence.quantile(float((predicted != groups).double().mean()))
    return replace(
        summary, weight=summary.weight * factor, bias=summary.bias * factor, threshold=threshold
    )
