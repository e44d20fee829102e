"""Corrections to a classifier's logits."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import special
from torch import Tensor

import dakit
from dakit import Share
from dakit.nn import Array, as_array, calibrating_factor, shares_from_confusion, tensor_like


class Temperature(dakit.Calibration):
    """Temperature scaling (Guo et al. 2017): logits / T, at the least validation cross-entropy.

    The rows are weighted to the class shares of training, which balanced batches make equal.
    """

    uses_target = False
    new_rows = 0
    temperature: Tensor

    def fit(self, logits: dakit.Features, shares: Tensor | None) -> None:
        rows, labels = as_array(logits.validation).astype(float), as_array(logits.validation_labels)
        weights = np.ones(len(labels))
        if shares is not None:
            weights = as_array(shares)[labels] / np.bincount(labels)[labels]
        factor = calibrating_factor(rows, labels, weights)
        self.keep(temperature=tensor_like(logits.source, np.array(1 / factor)))

    def forward(self, logits: Tensor, target: bool) -> Tensor:
        return logits / self.temperature


class ClassShares(dakit.Calibration):
    """Corrects for the target's class shares q: adds `power` log(q / p). p is those of training.

    `em` (Saerens et al. 2002) sets q to the mean corrected prediction on the target, for up to
    `steps` rounds. It needs calibrated probabilities, so put `temperature` first. `bbse` (Lipton
    et al. 2018) solves C q = the shares predicted on the target, where C is the validation rows'
    confusion matrix. Both add `prior_rows` rows a class at the shares p, so that no class vanishes.

    Both take moved features for moved shares. One step and a `power` of 0.5 keep that harm small.
    With `new_rows`, `em` reads only so many target rows of an encoder that has been trained.
    """

    shift: Tensor
    shares: Tensor
    """[2, classes]: those that the logits assume, before and after."""

    def __init__(
        self,
        method: Literal["em", "bbse"] = "em",
        prior_rows: PositiveFloat = 1.0,
        steps: PositiveInt = 200,
        power: Share = 1.0,
        new_rows: PositiveInt | None = None,
    ) -> None:
        super().__init__()
        self.method, self.prior_rows, self.steps = method, prior_rows, steps
        self.power, self.new_rows = power, new_rows if method == "em" else None

    def fit(self, logits: dakit.Features, shares: Tensor | None) -> None:
        counts = logits.labels.bincount(minlength=logits.classes) if shares is None else shares
        trained = as_array(counts).astype(float).clip(1e-9)
        trained /= trained.sum()
        estimate = self._em if self.method == "em" else self._bbse
        found = estimate(logits, trained) if len(logits.target) else trained
        shift = self.power * np.log(found / trained)
        both = np.stack([trained, special.softmax(np.log(trained) + shift)])
        self.keep(shift=tensor_like(logits.source, shift), shares=tensor_like(logits.source, both))

    def forward(self, logits: Tensor, target: bool) -> Tensor:
        return logits + self.shift if target else logits

    def run(self, state: dakit.State) -> dakit.State:
        state = super().run(state)
        before, after = state.networks[0].calibrations[-1].get_buffer("shares")
        most = int((after - before).abs().argmax())
        old, new = f"{before[most]:.0%}", f"{after[most]:.0%}"
        if old == new:
            return state
        name = state.data.class_names[most][:40] if state.data.class_names else most
        return state.noting(
            "The probabilities are corrected for the target's class shares: they assume that "
            f"{new} of its rows are {name!r}, where training drew {old}."
        )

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
