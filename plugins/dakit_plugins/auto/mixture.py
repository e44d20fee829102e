"""Fits a Gaussian mixture to unlabelled target rows, with a component for each source class.

Shifted features and shifted class shares both move the target's mean, so the mean cannot tell
them apart. The mixture tells them apart by where the target's rows gather: each component has its
own mean and its own share.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import linalg, special

from dakit.nn import Array, as_array, discriminant, double_centred

# A share of the mean variance, which keeps what hardly varies from being magnified.
_LEAST_COLUMN_VARIANCE = 0.05


@dataclass(frozen=True)
class Mixture:
    """The target's log-posterior is `rows @ weight.T + bias`, up to a constant for each row."""

    weight: Array
    bias: Array


@dataclass(frozen=True)
class MixtureSolver:
    """Alternates between the class means in feature space and a mixture of the class scores.

    The options are those of `target-mixture`.
    """

    rounds: int
    steps: int
    target_share: float
    whitening: float
    ridge: float
    prior_rows: float

    def solve(self, source: Array, labels: Array, target: Array, logits: Array) -> Mixture:
        """`logits` are the source model's, for the target rows. They are where the fit starts."""
        classes, target_mean = logits.shape[1], target.mean(0)
        source, target = source - source.mean(0), target - target_mean
        units = _column_units(source, target)
        source, target = source / units, target / units
        lower = linalg.cholesky(self._covariance(source, target), lower=True, overwrite_a=True)
        whitened = linalg.solve_triangular(lower, target.T, lower=True).T
        source_means = _class_means(source, np.eye(classes, dtype=source.dtype)[labels])
        anchors = linalg.solve_triangular(lower, _centred(source_means).T, lower=True).T

        # Centred logits take the whole gap between the means for a shift. EM frees the shares.
        directions, scores = anchors, _centred(logits.astype(float))
        members = special.softmax(scores, 1)
        for _ in range(self.rounds):
            members = self._regroup(scores, members)
            directions, scores = self._rescore(whitened, members, anchors)

        mixing, bias = self._discriminant(scores, members)
        weight = linalg.solve_triangular(lower, directions.T @ mixing, lower=True, trans="T").T
        weight /= units
        return Mixture(weight, bias - weight @ target_mean)

    def _covariance(self, source: Array, target: Array) -> Array:
        covariance = source.T @ source
        covariance *= (1 - self.whitening) / len(source)
        covariance += target.T @ target * (self.whitening / len(target))
        covariance[np.diag_indices_from(covariance)] += self.ridge
        return covariance

    def _rescore(self, rows: Array, members: Array, anchors: Array) -> tuple[Array, Array]:
        """Each class's direction, between the source's and its members', and the rows' scores.

        A row's own part in the means is left out of its scores. With as many columns as rows, it
        would otherwise confirm whichever class it had.
        """
        counts = members.sum(0) + 1e-9
        trust = self.target_share * counts / (counts + self.prior_rows)
        means = _centred(_class_means(rows, members.astype(rows.dtype)))
        directions = trust[:, None] * means + (1 - trust[:, None]) * anchors
        own = np.einsum("ij,ij->i", rows, rows)[:, None] * members / counts
        scores = rows @ directions.T.astype(rows.dtype) - trust * _centred(own.T).T
        return directions, scores

    def _regroup(self, scores: Array, members: Array) -> Array:
        """Steps of EM on a mixture of the scores, with one covariance for all classes."""
        for _ in range(self.steps):
            mixing, bias = self._discriminant(scores, members)
            members = special.softmax(scores @ mixing + bias, 1)
        return members

    def _discriminant(self, scores: Array, members: Array) -> tuple[Array, Array]:
        """The affine map from scores to the log-posterior of the classes."""
        given = torch.from_numpy(scores)
        slopes, bias = map(as_array, discriminant(double_centred(given), torch.from_numpy(members)))
        # What all of a row's scores have in common says nothing about its class.
        mixing = _centred(slopes)
        return mixing, bias - scores.mean(0) @ mixing


def _column_units(source: Array, target: Array) -> Array:
    """Spreads over both domains, so that columns that only the target uses do not dominate."""
    variances = (source.var(0) + target.var(0)) / 2
    floored = variances + _LEAST_COLUMN_VARIANCE * variances.mean()
    return np.sqrt(floored * np.mean(variances / floored))


def _class_means(rows: Array, members: Array) -> Array:
    return members.T @ rows / (members.sum(0)[:, None] + 1e-9)


def _centred(rows: Array) -> Array:
    return rows - rows.mean(0)
