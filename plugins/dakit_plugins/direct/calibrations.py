"""Corrections to a classifier's logits."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import optimize, special
from torch import Tensor

import dakit
from dakit.nn import Array, as_array, shares_from_confusion, tensor_like


class Temperature(dakit.Calibration):
    """Temperature scaling (Guo et al. 2017): logits / T, at the least validation cross-entropy.

    The labels are smoothed by one row's worth, so that validation rows that are all predicted
    rightly do not drive T to zero. T stays within a factor `limit` of 1.
    """

    uses_target = False
    temperature: Tensor

    def __init__(self, limit: PositiveFloat = 100.0) -> None:
        super().__init__()
        self.limit = limit

    def fit(self, logits: dakit.Features, shares: Tensor | None) -> None:
        rows = as_array(logits.validation).astype(float)
        labels = np.eye(logits.classes)[as_array(logits.validation_labels)]
        smoothed = (labels * len(rows) + 1 / logits.classes) / (len(rows) + 1)

        def loss(log_temperature: float) -> float:
            return -np.sum(smoothed * special.log_softmax(rows / np.exp(log_temperature), 1))

        reach = abs(np.log(self.limit))
        best = optimize.minimize_scalar(loss, bounds=(-reach, reach)).x
        # Where no temperature is better than 1, as with no rows, nothing is changed.
        helps = loss(best) < loss(0) - 1e-9
        self.keep(temperature=tensor_like(logits.source, np.exp(best) if helps else 1))

    def forward(self, logits: Tensor, target: bool) -> Tensor:
        return logits / self.temperature


class ClassShares(dakit.Calibration):
    """Corrects for the target's class shares q: adds log(q / p), where p is those of training.

    `em` (Saerens et al. 2002) sets q to the mean corrected prediction on the target, for up to
    `steps` rounds. It needs calibrated probabilities, so put `temperature` first. `bbse` (Lipton
    et al. 2018) solves C q = the shares predicted on the target, where C is the validation rows'
    confusion matrix. Both add `prior_rows` rows a class at the shares p, so that no class vanishes.
    """

    shift: Tensor

    def __init__(
        self,
        method: Literal["em", "bbse"] = "em",
        prior_rows: PositiveFloat = 1.0,
        steps: PositiveInt = 200,
    ) -> None:
        super().__init__()
        self.method, self.prior_rows, self.steps = method, prior_rows, steps

    def fit(self, logits: dakit.Features, shares: Tensor | None) -> None:
        counts = logits.labels.bincount(minlength=logits.classes) if shares is None else shares
        trained = as_array(counts).astype(float).clip(1e-9)
        trained /= trained.sum()
        estimate = self._em if self.method == "em" else self._bbse
        found = estimate(logits, trained) if len(logits.target) else trained
        self.keep(shift=tensor_like(logits.source, np.log(found / trained)))

    def forward(self, logits: Tensor, target: bool) -> Tensor:
        return logits + self.shift if target else logits

    def _em(self, logits: dakit.Features, trained: Array) -> Array:
        predicted, found = special.softmax(as_array(logits.target).astype(float), 1), trained
        for _ in range(self.steps):
            ratios, before = found / trained, found
            found = self._smoothed(ratios * ((1 / (predicted @ ratios)) @ predicted), trained)
            if abs(found - before).max() < 1e-7:
                break
        return found

    def _bbse(self, logits: dakit.Features, trained: Array) -> Array:
        confusion = _confusion(logits.validation, logits.validation_labels)
        # A class that validation lacks is judged on its training rows.
        missing = confusion.sum(0) == 0
        confusion[:, missing] = _confusion(logits.source, logits.labels)[:, missing]
        predicted = np.bincount(as_array(logits.target).argmax(1), minlength=logits.classes)
        found = shares_from_confusion(confusion, predicted, trained)
        return self._smoothed(found * predicted.sum(), trained)

    def _smoothed(self, counts: Array, trained: Array) -> Array:
        counts = counts + self.prior_rows * len(trained) * trained
        return counts / counts.sum()


def _confusion(logits: Tensor, labels: Tensor) -> Array:
    """[predicted, true] counts."""
    counts = np.zeros((logits.shape[1], logits.shape[1]))
    np.add.at(counts, (as_array(logits).argmax(1), as_array(labels)), 1)
    return counts
