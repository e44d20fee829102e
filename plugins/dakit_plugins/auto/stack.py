"""A head that joins other heads, by how they do on rows that they were not fitted on."""

from copy import deepcopy
from dataclasses import replace
from math import ceil
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy import special
from torch import Tensor, nn

import dakit
from dakit import Share
from dakit.nn import Array, as_array, calibrating_factor, tensor_like
from dakit_plugins.auto.sampling import balancing_weights


class Stack(dakit.FittedHead):
    """A weighted sum of `heads` (Wolpert 1992), calibrated by cross-validation in the source.

    Of its `folds`, it tests as many as hold `enough_rows`. Under a shift, the head that is best on
    the source is often not the best, so the weights follow it only where it leads clearly.

    For numbers, a head's weight is in proportion to its squared error to the power -`sharpness`.
    For classes, each head's logits get a temperature and so does their sum, at the least
    cross-entropy. The first head is used alone unless the sum lowers its error rate by `min_gain`
    and by two standard errors, so list first the one that best stands a shift.
    """

    factors: Tensor
    confidence: Tensor
    """The mean confidence on held-out rows, with the classes counted equally."""

    def __init__(
        self,
        heads: Annotated[list[dakit.FittedHead], Field(min_length=1)],
        folds: Annotated[int, Field(ge=2)] = 5,
        enough_rows: PositiveInt = 1000,
        sharpness: NonNegativeFloat = 2.0,
        min_gain: Share = 0.01,
    ) -> None:
        super().__init__()
        self.heads, self.folds, self.enough_rows = nn.ModuleList(heads), folds, enough_rows
        self.sharpness, self.min_gain = sharpness, min_gain
        self.needs_classes = any(head.needs_classes for head in heads)

    @property
    def members(self) -> list[dakit.FittedHead]:
        return [head for head in self.heads if isinstance(head, dakit.FittedHead)]

    @torch.no_grad()
    def fit(self, features: dakit.Features) -> None:
        factors, folds = np.full(len(self.heads), 1 / len(self.heads)), self._folds(features)
        if folds:
            outputs = np.stack([_held_out(head, features, folds) for head in self.members])
            labels = features.labels[torch.cat(folds)]
            if features.classes:
                weights = balancing_weights(labels) * self.shares(features)[labels]
                factors = self._for_classes(outputs, as_array(labels), as_array(weights))
                logits = tensor_like(features.source, np.tensordot(factors, outputs, 1))
                self.keep(confidence=balanced_confidence(logits, labels))
            else:
                factors = self._for_numbers(outputs[..., 0], as_array(labels).ravel())
        for head in self.members:
            head.fit(features)
        self.keep(factors=tensor_like(features.source, factors))

    def forward(self, features: Tensor) -> Tensor:
        return torch.stack([head(features) for head in self.heads], -1) @ self.factors

    def shares(self, features: dakit.Features) -> Tensor:
        return torch.stack([head.shares(features) for head in self.members]).mean(0)

    def _folds(self, features: dakit.Features) -> list[Tensor]:
        """The rows of each fold that is tested. A row that is alone in its class is in none."""
        labels = features.labels.cpu()
        strata = labels if features.classes else torch.zeros(len(labels), dtype=torch.long)
        rows = torch.randperm(len(labels))
        rows = rows[strata[rows].argsort(stable=True)]
        rows = rows[strata.bincount()[strata[rows]] > 1]
        needed = ceil(self.folds * self.enough_rows / len(labels))
        return [rows[fold :: self.folds] for fold in range(min(needed, self.folds, len(rows)))]

    def _for_numbers(self, predictions: Array, labels: Array) -> Array:
        errors = np.mean((predictions - labels) ** 2, 1)
        return np.asarray(special.softmax(-self.sharpness * np.log(errors + 1e-12)))

    def _for_classes(self, logits: Array, labels: Array, weights: Array) -> Array:
        weights = weights / weights.sum()
        factors = np.array([calibrating_factor(each, labels, weights) for each in logits])
        joined = np.tensordot(factors, logits, 1)
        alone, together = (weights @ (each.argmax(1) != labels) for each in (logits[0], joined))
        standard_error = np.sqrt(max(alone * (1 - alone), 0) * np.sum(weights**2))
        if alone - together <= max(2 * standard_error, self.min_gain):
            return factors * (np.arange(len(factors)) == 0)
        return factors * calibrating_factor(joined, labels, weights)


def balanced_confidence(logits: Tensor, labels: Tensor) -> Tensor:
    """If calibrated, the logits' balanced accuracy, with much less sampling noise."""
    return logits.softmax(1).amax(1) @ balancing_weights(labels).to(logits)


def _held_out(head: dakit.FittedHead, features: dakit.Features, folds: list[Tensor]) -> Array:
    """The outputs for each fold in turn, of a copy of the head that is fitted on the other rows."""
    outputs, weights = [], features.weights
    for fold in folds:
        seen = torch.ones(len(features.labels), dtype=torch.bool).index_fill(0, fold, False)
        part = replace(
            features,
            source=features.source[seen],
            labels=features.labels[seen],
            weights=None if weights is None else weights[seen] / weights[seen].mean(),
        )
        (fitted := deepcopy(head)).fit(part)
        outputs.append(fitted(features.source[fold]))
    return as_array(torch.cat(outputs).double())
