"""Distances between the domains' means or covariances."""

from typing import Literal

import torch.nn.functional as F
from torch import Tensor

import dakit

_FLOOR = 1e-7


def covariance(rows: Tensor) -> Tensor:
    centred = rows - rows.mean(0)
    return centred.T @ centred / (len(rows) - 1)


class Coral(dakit.Alignment):
    """Deep CORAL (Sun and Saenko 2016): |C_s - C_t|^2 / (4 d^2), for d x d covariances C."""

    properties = {
        "symmetric",
        "non-negative",
        "zero-on-equal",
        "shift-invariant",
        "rotation-invariant",
    }
    min_rows = 2

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        return (covariance(source) - covariance(target)).square().mean() / 4


class MeanKl(dakit.Alignment):
    """Symmetric KL between the domains' mean features, each scaled to sum to 1 (He et al. 2018).

    It is defined for non-negative features, so they first pass through `positive`. A ReLU leaves
    such features as they are. On signed ones it gives means near zero, whose ratios are mostly a
    batch's noise; `softplus` keeps them apart from zero.
    """

    properties = {"symmetric", "non-negative", "zero-on-equal"}

    def __init__(self, positive: Literal["relu", "softplus"] = "relu") -> None:
        super().__init__()
        self.positive = F.relu if positive == "relu" else F.softplus

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        p, q = (_distribution(self.positive(rows)) for rows in (source, target))
        return ((p - q) * (p.log() - q.log())).sum()


def _distribution(rows: Tensor) -> Tensor:
    mean = rows.mean(0)
    return (mean / mean.sum().clamp_min(_FLOOR)).clamp_min(_FLOOR)
