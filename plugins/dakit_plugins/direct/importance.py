"""Weights that make the source resemble the target."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat
from scipy import optimize, special

import dakit
from dakit.nn import Array, as_array, tensor_like
from dakit_plugins.direct.domains import domains
from dakit_plugins.direct.regression import Design, solve_logistic


class ImportanceWeights(dakit.Stage):
    """Weights each source row by (P(target | x) / P(source | x))^p (Shimodaira 2000).

    A logistic regression with the `strength` and `standardise` of `logistic` tells the domains
    apart. p is the highest power up to 1 at which the effective number of rows,
    (sum w)^2 / sum w^2, is still the share `min_effective` of the source. Later stages use the
    weights.
    """

    def __init__(
        self,
        strength: PositiveFloat | None = None,
        standardise: bool = False,
        min_effective: Annotated[float, Field(ge=0, lt=1)] = 0.25,
        tolerance: PositiveFloat = 1e-4,
    ) -> None:
        super().__init__()
        self.strength, self.standardise = strength, standardise
        self.min_effective, self.tolerance = min_effective, tolerance

    def run(self, state: dakit.State) -> dakit.State:
        features = [state.features(network) for network in state.networks]
        log_odds = np.mean([self.log_odds(each) for each in features], 0)
        power = self._power(log_odds)
        weights = special.softmax(power * log_odds)
        if state.weights is not None:
            weights = weights * as_array(state.weights)
        weighted = replace(state, weights=tensor_like(features[0].source, weights / weights.mean()))
        return weighted.noting(
            f"Importance weights, at the power {power:.2g}, leave "
            f"{_effective_share(weights):.0%} of the source in effect."
        )

    def log_odds(self, features: dakit.Features) -> Array:
        """How much likelier each source row is in the target, up to a constant."""
        source, target = domains(features)
        in_target = np.repeat([0, 1], [len(source), len(target)])
        rows = np.concatenate([source, target])
        design = Design.of(rows, np.ones(len(rows)), self.standardise)
        strength = self.strength or design.total_variance / 10
        weight, _ = solve_logistic(design, in_target, 2, strength, self.tolerance)
        direction = (weight[1] - weight[0]).astype(rows.dtype)
        return (design.centred[: len(source)] @ direction).astype(float)

    def _power(self, log_odds: Array) -> float:
        def surplus(power: float) -> float:
            return _effective_share(special.softmax(power * log_odds)) - self.min_effective

        return 1.0 if surplus(1) >= 0 else optimize.brentq(surplus, 0, 1)


def _effective_share(weights: Array) -> float:
    return weights.mean() ** 2 / np.square(weights).mean()
