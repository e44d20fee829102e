"""A head that joins other heads, by how they do on rows that they were not fitted on."""

from copy import deepcopy
from dataclasses import replace
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveInt
from scipy import optimize, special
from torch import Tensor, nn

import dakit
from dakit_plugins.auto.arrays import (
    Array,
    as_array,
    as_tensor,
    balancing_weights,
    sample,
    sample_by_class,
)

_LOG_SCALE_BOUNDS = (-5.0, 4.0)


class Stack(dakit.FittedHead):
    """A weighted sum of `heads` (Wolpert 1992), calibrated by cross-validation in the source.

    For classes, each head's logits get their own temperature and so does their sum, at the least
    cross-entropy. Heads are not weighted by their accuracy, since under a shift the best on the
    source is often not the best. For numbers, the weights are non-negative least squares that sum
    to 1. Cross-validation has `folds`, over up to `max_rows` rows.
    """

    factors: Tensor

    def __init__(
        self,
        heads: Annotated[list[dakit.FittedHead], Field(min_length=1)],
        folds: Annotated[int, Field(ge=2)] = 4,
        max_rows: PositiveInt = 4000,
    ) -> None:
        super().__init__()
        self.heads, self.folds, self.max_rows = nn.ModuleList(heads), folds, max_rows
        self.needs_classes = any(head.needs_classes for head in heads)

    @property
    def members(self) -> list[dakit.FittedHead]:
        return [head for head in self.heads if isinstance(head, dakit.FittedHead)]

    @torch.no_grad()
    def fit(self, features: dakit.Features) -> None:
        factors = np.full(len(self.heads), 1 / len(self.heads))
        rows, folds = self._folds(features)
        if (tested := rows[folds >= 0]).numel():
            outputs = np.stack([self._held_out(h, features, rows, folds) for h in self.members])
            labels = features.labels[tested]
            if features.classes:
                factors = _calibrating_factors(outputs, labels, self.shares(features))
            elif (found := optimize.nnls(outputs[..., 0].T, as_array(labels).ravel())[0]).any():
                factors = found / found.sum()
        for head in self.members:
            head.fit(features)
        self.keep(factors=as_tensor(factors, features.source))

    def forward(self, features: Tensor) -> Tensor:
        return torch.stack([head(features) for head in self.heads], -1) @ self.factors

    def shares(self, features: dakit.Features) -> Tensor:
        return torch.stack([head.shares(features) for head in self.members]).mean(0)

    def _folds(self, features: dakit.Features) -> tuple[Tensor, Tensor]:
        """Row numbers and their folds, in order. A row that is alone in its class has fold -1."""
        labels = features.labels.cpu()
        if features.classes:
            rows = sample_by_class(labels, self.max_rows)
            groups, order = labels[rows].sort(stable=True)
            rows = rows[order]
        else:
            rows = sample(len(labels), self.max_rows)
            groups = torch.zeros_like(rows)
        folds = torch.arange(len(rows)) % self.folds
        folds, order = folds.where(groups.bincount()[groups] > 1, -1).sort(stable=True)
        return rows[order], folds

    def _held_out(
        self, head: dakit.FittedHead, features: dakit.Features, rows: Tensor, folds: Tensor
    ) -> Array:
        outputs = []
        for fold in folds[folds >= 0].unique():
            seen, weights = rows[folds != fold], features.weights
            part = replace(
                features,
                source=features.source[seen],
                labels=features.labels[seen],
                weights=None if weights is None else weights[seen] / weights[seen].mean(),
            )
            (fitted := deepcopy(head)).fit(part)
            outputs.append(fitted(features.source[rows[folds == fold]]))
        return as_array(torch.cat(outputs).double())


def _calibrating_factors(logits: Array, labels: Tensor, shares: Tensor) -> Array:
    """A factor for each head's [rows, classes] logits, with the classes weighted as `shares`."""
    weights = as_array(balancing_weights(labels) * shares[labels])
    rows, classes = logits.shape[1:]
    # Smoothed by one row's worth, so that rows that are all predicted rightly leave some doubt.
    wanted = (np.eye(classes)[as_array(labels)] * rows + 1 / classes) * weights[:, None]

    def best_factor(scores: Array) -> float:
        def loss(log_factor: float) -> float:
            return float(-np.sum(wanted * special.log_softmax(scores * np.exp(log_factor), 1)))

        return float(np.exp(optimize.minimize_scalar(loss, bounds=_LOG_SCALE_BOUNDS).x))

    factors = np.array([best_factor(each) for each in logits])
    return factors * best_factor(np.tensordot(factors, logits, 1))
