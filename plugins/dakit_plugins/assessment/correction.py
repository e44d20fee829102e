"""Corrects a regression with a few labelled target rows."""

from dataclasses import replace

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

import dakit
from dakit_plugins.assessment.affine import Rescale
from dakit_plugins.assessment.target_view import (
    FEWEST_ROWS,
    affine_network,
    geometry_of,
    head_logits,
)


class CorrectFromLabels(dakit.Stage):
    """Corrects predicted numbers f to a f + w x + b, by ridge regression on the labelled rows.

    The features x have total variance 1, and w a prior variance of one of `variances` times the
    noise's. That, and whether f is the adapted or the source-only model's, is chosen by the
    leave-one-out error.
    """

    def __init__(self, variances: tuple[NonNegativeFloat, ...] = (0.0, 0.1, 0.3, 1.0, 3.0)) -> None:
        self.variances = variances

    @torch.no_grad()
    def run(self, state: dakit.State) -> dakit.State:
        if (labelled := state.labelled) is None:
            return state
        if state.data.classes:
            raise dakit.UserError("correct-from-labels needs numbers. Use refit-from-labels.")
        geometry, fits = geometry_of(state), []
        scale = float(geometry.variances.sum().sqrt().clamp_min(1e-6))
        starts = {"the model": state.networks, "the source-only model": state.source_only}
        variances = self.variances if len(labelled.rows) >= FEWEST_ROWS else (0.0,)
        for name in filter(starts.get, starts):
            logits = head_logits(state, starts[name]).double()
            for variance in variances:
                factor = variance**0.5 / scale
                error, *found = _fit(logits.mean(0), geometry.coordinates * factor, labelled)
                fits.append((error, name, len(logits), factor, found))
        _, name, members, factor, (bias, slope, weight) = min(fits, key=lambda fit: fit[0])
        # The outputs are a mean over all heads, to which the correction adds one.
        gain, zero = (members + 1) / members, torch.zeros_like(bias)
        networks = [Rescale.after(n, gain * float(slope), zero) for n in starts[name]]
        weight, bias = (members + 1) * factor * weight, (members + 1) * bias
        state = replace(state, networks=[*networks, affine_network(state, geometry, weight, bias)])
        what = "level, scale and slopes" if factor else "level and scale"
        return state.noting(f"The labelled rows corrected the {what} of {name}.")


def _fit(
    guesses: Tensor, features: Tensor, labelled: dakit.Labels
) -> tuple[float, Tensor, Tensor, Tensor]:
    """The leave-one-out error, then b, a and w."""
    mean, spread = guesses.mean(), guesses.std(correction=0).clamp_min(1e-6)
    basis = torch.cat([torch.ones_like(guesses), (guesses - mean) / spread / 2, features], 1)
    known, errors = basis[labelled.rows], labelled.labels[:, None] - guesses[labelled.rows]
    influence = torch.linalg.solve(known.T @ known + torch.eye(known.shape[1]).to(known), known.T)
    found, leverage = influence @ errors, (known * influence.T).sum(1, keepdim=True)
    error = ((errors - known @ found) / (1 - leverage)).square().mean()
    slope = found[1] / spread / 2
    return float(error), found[0] - slope * mean, 1 + slope, found[2:]
