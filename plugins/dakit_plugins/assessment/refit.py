"""Improves a classifier with a few labelled target rows, and the unlabelled rows around them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

import dakit
from dakit import Share
from dakit.nn import discriminant
from dakit_plugins.assessment.affine import Rescale
from dakit_plugins.assessment.target_view import (
    FEWEST_ROWS,
    affine_network,
    geometry_of,
    head_logits,
)

_UNCHANGED, _SOURCE_ONLY = "the model as it was", "the source-only model"
_SHARES, _REFIT = "the model with corrected class shares", "a head refitted on the target"
_BLEND = "a blend of the model and a head refitted on the target"
_FACTORS = torch.logspace(-2, 0.5, 26).tolist()
_SHARE_STEPS = 30


class RefitFromLabels(dakit.Stage):
    """Spreads the labelled rows' classes over the target, and fits a linear head to the result.

    A Gaussian process with `noise` corrects the model's probabilities, which it takes at the
    weight `trust` (see `dakit.Geometry`). A discriminant is fitted to all rows' corrected classes,
    with `ridge` times the mean variance added, and the log of their shares counted `prior` times.

    That head competes with the model as it was, the source-only model, the model with only its
    class shares corrected, and a blend of head and model. The measure is the Brier score in
    cross-validation over `folds`. The head is kept unless another leads it by `margin` standard
    errors.
    """

    needs_classes = True

    def __init__(
        self,
        trust: Share = 0.6,
        noise: PositiveFloat = 0.7,
        ridge: PositiveFloat = 2.0,
        prior: Share = 0.5,
        folds: Annotated[int, Field(ge=2)] = 10,
        margin: NonNegativeFloat = 1.0,
    ) -> None:
        self.trust, self.noise, self.ridge, self.prior = trust, noise, ridge, prior
        self.folds, self.margin = folds, margin

    @torch.no_grad()
    def run(self, state: dakit.State) -> dakit.State:
        if (labelled := state.labelled) is None:
            return state
        geometry, rows = geometry_of(state), labelled.rows
        truth = F.one_hot(labelled.labels, state.data.classes).double()
        starts = {_UNCHANGED: state.networks, _SOURCE_ONLY: state.source_only}
        chances = {
            name: state.predictor(head_logits(state, networks)).double()
            for name, networks in starts.items()
            if networks
        }
        held_out, factor = self._cross_validated(geometry, chances, rows, truth)
        if len(geometry.coordinates) < FEWEST_ROWS:
            del held_out[_REFIT], held_out[_BLEND]
        choice = self._choice(held_out, truth)
        weight, bias, shift = self._fit(geometry, chances, rows, truth)
        # The predictor may take a prior off every member's logits.
        bias = factor * bias - state.predictor(bias.new_zeros(1, 1, len(bias)).float())[0].log()
        members = sum(len(network.heads) for network in state.networks) if choice == _BLEND else 1
        refit = affine_network(state, geometry, factor * weight, bias, members)
        candidates: dict[str, Sequence[dakit.Network]] = starts | {
            _SHARES: [Rescale.after(network, 1, shift) for network in state.networks],
            _REFIT: [refit],
            _BLEND: [*state.networks, refit],
        }
        state = replace(state, networks=candidates[choice])
        return state.noting(f"Cross-validation on the labelled rows chose {choice}.")

    def _fit(
        self, geometry: dakit.Geometry, chances: dict[str, Tensor], rows: Tensor, truth: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The head's weight on the coordinates and its bias; and the shift that corrects shares."""
        doubt = (1 - self.trust) / truth.shape[1]
        corrections = [
            geometry.corrected(self.trust * each + doubt, rows, truth, self.noise)
            for each in chances.values()
        ]
        corrected, _ = min(corrections, key=lambda pair: float((pair[1] - truth).square().sum()))
        members = F.one_hot(corrected.argmax(1), truth.shape[1]).double()
        members[rows] = truth
        coordinates = geometry.coordinates.double()
        variances = geometry.variances + self.ridge * geometry.column_variance
        weight = coordinates.T @ members / variances[:, None] / len(members)
        weight = weight - weight.mean(1, keepdim=True)
        slopes, bias = discriminant(coordinates @ weight, members, self.prior)
        shares = (members.sum(0) + 1) / (len(members) + len(bias))
        return weight @ slopes, bias, _shift_to(shares, chances[_UNCHANGED])

    def _cross_validated(
        self, geometry: dakit.Geometry, chances: dict[str, Tensor], rows: Tensor, truth: Tensor
    ) -> tuple[dict[str, Tensor], float]:
        """Each candidate's held-out probabilities, and the factor that calibrates the head."""
        folds = torch.randperm(len(rows)).to(rows.device) % self.folds
        logits, shifts = torch.zeros_like(truth), torch.zeros_like(truth)
        for fold in folds.unique():
            held = folds == fold
            weight, bias, shifts[held] = self._fit(geometry, chances, rows[~held], truth[~held])
            logits[held] = geometry.coordinates[rows[held]].double() @ weight + bias
        # Smoothed by one row's worth, so that rows that are all predicted rightly leave some doubt.
        wanted = truth * len(rows) + 1 / truth.shape[1]
        factor = max(_FACTORS, key=lambda f: float((wanted * (f * logits).log_softmax(1)).sum()))
        found = {name: each[rows] for name, each in chances.items()}
        found[_SHARES] = (found[_UNCHANGED].clamp_min(1e-12).log() + shifts).softmax(1)
        found[_REFIT] = (factor * logits).softmax(1)
        found[_BLEND] = (found[_REFIT] + found[_UNCHANGED]) / 2
        return found, factor

    def _choice(self, held_out: dict[str, Tensor], truth: Tensor) -> str:
        losses = {name: (each - truth).square().sum(1) for name, each in held_out.items()}
        default = losses.get(_REFIT, losses[_UNCHANGED])

        def lead(name: str) -> float:
            gains = default - losses[name]
            return float(gains.mean() - self.margin * gains.std(correction=0) / len(gains) ** 0.5)

        return max(losses, key=lead)


def _shift_to(shares: Tensor, chances: Tensor) -> Tensor:
    """What to add to the logits so that the mean probabilities are `shares`."""
    chances, ratios = chances.clamp_min(1e-12), torch.ones_like(shares)
    for _ in range(_SHARE_STEPS):
        ratios = shares * len(chances) / ((1 / (chances @ ratios)) @ chances)
    return ratios.log()
