"""Intervals for a mean over all rows, from a few labelled rows and a guess for every row.

This is prediction-powered inference with a tuned power (Angelopoulos et al. 2023), for rows that
were drawn with unequal chances. A poor guess widens the interval, and does not bias it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[Any]
# So many rows of the greatest variance are added, since a few rows often show no surprise at all.
_DOUBTFUL_ROWS = 2.0


class Estimate(NamedTuple):
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Guesses:
    labelled: Array
    """For each labelled row, made without its own label."""
    others: Array
    """For a random sample of all the rows."""


@dataclass(frozen=True)
class Survey:
    """How the labelled rows were drawn."""

    weights: Array
    """They sum to 1."""
    rows: int
    """The number of all rows."""
    drawn_from_them: bool
    """If so, a labelled row leaves no doubt about itself, which matters where rows are few."""
    coverage: float
    inflation: float = 1.0
    """A factor on the variance, for values that are not independent."""

    def share(self, values: Array, guesses: Guesses | None = None) -> Estimate:
        """For values that are 0 or 1: Wilson's interval, at the effective number of rows."""
        estimate, variance = self._mean(values, guesses)
        share, plain = float(np.clip(estimate, 0, 1)), self.weights @ values
        doubt = _DOUBTFUL_ROWS / 4 / len(values)
        # The squared quantile over the effective number of rows.
        reach = self._quantile**2 * (variance + doubt * self._spread.sum())
        reach /= plain * (1 - plain) + doubt
        centre, half = share + reach / 2, np.sqrt(reach * share * (1 - share) + reach**2 / 4)
        low, high = np.clip(np.array([centre - half, centre + half]) / (1 + reach), 0, 1).tolist()
        return Estimate(share, min(low, share), max(high, share))

    def mean(self, values: Array, guesses: Guesses | None = None) -> Estimate:
        """Student's interval."""
        estimate, variance = self._mean(values, guesses)
        half = self._quantile * variance**0.5
        return Estimate(estimate, estimate - half, estimate + half)

    def size(self, values: Array) -> Estimate:
        """For errors, which have a long tail: the interval of a gamma with the mean's variance.

        The upper end allows for one more row like the largest (Fay and Feuer 1997).
        """
        estimate, variance = self._mean(values, None)
        if not estimate or not variance:
            return Estimate(estimate, estimate, estimate)
        tail, more = (1 - self.coverage) / 2, float((values * self._spread**0.5).max())
        ends = (estimate, variance, tail), (estimate + more, variance + more**2, 1 - tail)
        low, high = (float(special.gammaincinv(m**2 / v, p) * v / m) for m, v, p in ends)
        return Estimate(estimate, low, high)

    @property
    def _quantile(self) -> float:
        return float(special.stdtrit(len(self.weights) - 1, (1 + self.coverage) / 2))

    @property
    def _spread(self) -> Array:
        """What each row's squared error adds to the variance of the weighted mean."""
        unseen = self.weights * (self.weights - self.drawn_from_them / self.rows)
        return self.inflation * unseen.round(15).clip(0) / (1 - 1 / len(self.weights))

    def _mean(self, values: Array, guesses: Guesses | None) -> tuple[float, float]:
        """The estimate, and its variance."""
        estimate, spread = self.weights @ values, self._spread
        errors, sampling = values - estimate, 0.0
        if guesses is not None:
            seen = self.weights @ guesses.labelled
            offsets, others = guesses.labelled - seen, guesses.others
            power = np.clip(spread @ (errors * offsets) / max(spread @ offsets**2, 1e-300), 0, 1)
            estimate, errors = estimate + power * (others.mean() - seen), errors - power * offsets
            sampling = power**2 * others.var() * (1 / len(others) - 1 / self.rows)
        return float(estimate), float(spread @ errors**2 + sampling)
