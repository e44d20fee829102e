"""Scales a classifier's logits, so that its confidence can be believed."""

import numpy as np
from torch import Tensor

from dakit.nn.arrays import Array

_LOG_BOUNDS = (-7.0, 5.0)
_HALVINGS = 12


def calibrating_factor(logits: Array, labels: Array, weights: Array) -> float:
    """One over the temperature at which the weighted cross-entropy is least (Guo et al. 2017).

    The labels are smoothed by one row's worth, so that rows that are all predicted rightly leave
    some doubt. Where no factor is better than 1, as with no rows, it is 1.
    """
    from scipy import optimize, special

    rows, classes = logits.shape
    wanted = (np.eye(classes)[labels] * rows + 1 / classes) * weights[:, None]

    def loss(log_factor: float) -> float:
        return float(-np.sum(wanted * special.log_softmax(logits * np.exp(log_factor), 1)))

    best = optimize.minimize_scalar(loss, bounds=_LOG_BOUNDS)
    return float(np.exp(best.x)) if best.fun < loss(0) - 1e-9 else 1.0


def factor_for_confidence(logits: Tensor, confidence: float) -> float:
    """The factor on the logits at which the likeliest class has this chance on average."""
    low, high = _LOG_BOUNDS
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        reached = (logits * np.exp(middle)).softmax(1).amax(1).mean() >= confidence
        low, high = (low, middle) if reached else (middle, high)
    return float(np.exp(high))
