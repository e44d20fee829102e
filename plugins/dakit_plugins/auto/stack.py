"""A head that joins other heads, by how they do on rows that they were not fitted on."""

from copy import deepcopy
from dataclasses import replace
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy import optimize, special
from torch import Tensor, nn

import dakit
from dakit import Share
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

    Cross-validation has `folds`, over up to `max_rows` rows. Under a shift, the head that is best
    on the source is often not the best, so the weights follow it only where it leads clearly.

    For numbers, a head's weight is in proportion to its squared error to the power -`sharpness`.
    For classes, each head's logits get a temperature and so does their sum, at the least
    cross-entropy. The first head is used alone unless the sum lowers its error rate by `min_gain`
    and by two standard errors, so list first the one that best stands a shift.
    """

    factors: Tensor

    def __init__(
        self,
        heads: Annotated[list[dakit.FittedHead], Field(min_length=1)],
        folds: Annotated[int, Field(ge=2)] = 4,
        max_rows: PositiveInt = 4000,
        sharpness: NonNegativeFloat = 2.0,
        min_gain: Share = 0.01,
    ) -> None:
        super().__init__()
        self.heads, self.folds, self.max_rows = nn.ModuleList(heads), folds, max_rows
        self.sharpness, self.min_gain = sharpness, min_gain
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
                weights = balancing_weights(labels) * self.shares(features)[labels]
                factors = self._for_classes(outputs, as_array(labels), as_array(weights))
            else:
                factors = self._for_numbers(outputs[..., 0], as_array(labels).ravel())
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

    def _for_numbers(self, predictions: Array, labels: Array) -> Array:
        errors = np.mean((predictions - labels) ** 2, 1)
        return np.asarray(special.softmax(-self.sharpness * np.log(errors + 1e-12)))

    def _for_classes(self, logits: Array, labels: Array, weights: Array) -> Array:
        weights = weights / weights.sum()
        factors = np.array([_calibrating_factor(each, labels, weights) for each in logits])
        joined = np.tensordot(factors, logits, 1)
        alone, together = (weights @ (each.argmax(1) != labels) for each in (logits[0], joined))
        standard_error = np.sqrt(max(alone * (1 - alone), 0) * np.sum(weights**2))
        if alone - together <= max(2 * standard_error, self.min_gain):
            return factors * (np.arange(len(factors)) == 0)
        return factors * _calibrating_factor(joined, labels, weights)


def _calibrating_factor(logits: Array, labels: Array, weights: Array) -> float:
    """One over the temperature at which the weighted cross-entropy is least."""
    rows, classes = logits.shape
    # Smoothed by one row's worth, so that rows that are all predicted rightly leave some doubt.
    wanted = (np.eye(classes)[labels] * rows + 1 / classes) * weights[:, None]

    def loss(log_factor: float) -> float:
        return float(-np.sum(wanted * special.log_softmax(logits * np.exp(log_factor), 1)))

    return float(np.exp(optimize.minimize_scalar(loss, bounds=_LOG_SCALE_BOUNDS).x))
