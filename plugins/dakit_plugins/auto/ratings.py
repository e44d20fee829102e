"""Adapts a classifier of ratings, whose classes lie along one scale."""

from dataclasses import replace

import numpy as np
from numpy.polynomial import polynomial
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

import dakit
from dakit.nn import Array, as_array, tensor_like

_FEWEST_ROWS_A_CLASS = 5


class OntoScale(dakit.Calibration):
    """Takes off the target's logits the offset that no change in its ratings could explain.

    From the lowest rating to the highest, the validation rows' logits run along a parabola. Other
    class shares move a target along it, and are left alone. A new domain also moves it sideways,
    which starves the middle ratings. That offset is removed, less `tolerance` times what the
    source's own classes and sampling noise show of one. If the encoder has been trained, it is
    measured on `new_rows` rows of the target.
    """

    offset: Tensor

    def __init__(self, tolerance: NonNegativeFloat = 1.0, new_rows: PositiveInt = 1000) -> None:
        super().__init__()
        self.tolerance, self.new_rows = tolerance, new_rows

    def fit(self, logits: dakit.Features, shares: Tensor | None) -> None:
        offset = np.zeros(logits.classes)
        if min(len(logits.validation), len(logits.target)) >= _FEWEST_ROWS_A_CLASS * len(offset):
            source, target = _sideways(as_array(logits.validation), as_array(logits.target))
            labels, offset = as_array(logits.validation_labels), target.mean(0)
            usual = [np.sum(source[labels == each].mean(0) ** 2) for each in np.unique(labels)]
            explained = self.tolerance * (np.mean(usual) + target.var(0).sum() / len(target))
            offset *= max(1 - (explained + 1e-9) / (offset @ offset + 1e-12), 0)
        self.keep(offset=tensor_like(logits.target, offset))

    def forward(self, logits: Tensor, target: bool) -> Tensor:
        return logits - self.offset if target else logits

    def run(self, state: dakit.State) -> dakit.State:
        state = replace(state, source_only=state.source_only or state.networks)
        networks = super().run(state).networks
        if not any(each.calibrations[-1].get_buffer("offset").any() for each in networks):
            return state.noting("Chose no adaptation, since the target follows the source's scale.")
        return replace(state, networks=networks).noting(
            "Chose to move the target's scores onto the source's scale, since they lie further "
            "from it than other shares of the ratings could explain."
        )


def _sideways(source: Array, target: Array) -> list[Array]:
    """What is left of each row's logits beside the source's parabola, at its place on the scale."""
    scale = np.linspace(-1, 1, source.shape[1])
    source, target = (x - x.mean(1, keepdims=True, dtype=float) for x in (source, target))
    places = source @ scale
    curve = np.linalg.lstsq(polynomial.polyvander(places, 2), source)[0]
    found = []
    for rows in (source, target):
        # Beyond the source's ends, the curve goes straight on.
        rest = rows - polynomial.polyval((rows @ scale).clip(places.min(), places.max()), curve).T
        found.append(rest - np.outer(rest @ scale, scale) / (scale @ scale))
    return found
