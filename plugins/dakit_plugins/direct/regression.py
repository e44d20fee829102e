"""Solves logistic and ridge regression with an L2 penalty.

scikit-learn finds the same weights. It takes several times as many passes over correlated
features, and copies them more often.
"""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, optimize, special

from dakit.nn import Array
from dakit_plugins.direct.moments import covariance_of, mean_of, spread_of, variance_of

log = logging.getLogger(__name__)

# These four change how fast the optimum is reached, and not where it lies.
_WIDEST_WHITENED = 1024
_WHITENING_ROWS_A_COLUMN = 6
_TYPICAL_CURVATURE = 0.1
_MOST_ITERATIONS = 2000


@dataclass(frozen=True)
class Design:
    """Weighted rows, ready for a solver."""

    centred: Array
    mean: Array
    variance: Array
    spread: Array
    """The unit of each column in which its weight is penalised."""
    weights: Array

    @classmethod
    def of(cls, rows: Array, weights: Array, standardise: bool) -> Self:
        centred = rows - (mean := mean_of(rows))
        variance = variance_of(centred)
        spread = spread_of(variance, mean) if standardise else np.ones_like(mean)
        return cls(centred, mean, variance, spread, weights / weights.mean())

    @property
    def total_variance(self) -> float:
        """The sum over the columns, in their units; 1 if nothing varies."""
        return float(np.sum(self.variance / self.spread**2)) or 1.0

    def uncentred(self, weight: Array, bias: Array) -> tuple[Array, Array]:
        """The same affine map, for the rows as they were given."""
        return weight, bias - weight @ self.mean


def solve_logistic(
    design: Design, labels: Array, classes: int, strength: float, tolerance: float
) -> tuple[Array, Array]:
    """The [classes, width] weights and the biases, by preconditioned L-BFGS."""
    rows, shares = design.centred, design.weights / len(labels)
    penalty = design.spread.astype(float) ** 2 * strength / len(rows)
    basis, bias_step = _whitening(design, penalty), _TYPICAL_CURVATURE**-0.5
    # Two classes share one weight vector, with opposite signs.
    signs, vectors = (np.array([[-0.5], [0.5]]), 1) if classes == 2 else (np.ones(1), classes)
    own_class = labels, np.arange(len(rows))

    def unpacked(flat: Array) -> tuple[Array, Array]:
        return _rebased(flat[vectors:].reshape(vectors, -1), basis), flat[:vectors] * bias_step

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        weight, bias = unpacked(flat)
        log_p = special.log_softmax(signs * (weight.astype(rows.dtype) @ rows.T + bias[:, None]), 0)
        errors = np.exp(log_p.clip(-50))  # Smaller numbers would slow float32 products down.
        errors[own_class] -= 1
        errors = errors[-vectors:] * shares
        slope = errors.astype(rows.dtype) @ rows + weight * penalty
        loss = np.sum(weight**2 * penalty) / 2 - log_p[own_class] @ shares
        return loss, np.concatenate([errors.sum(1) * bias_step, _rebased(slope, basis.T).ravel()])

    found = optimize.minimize(
        loss_and_gradient,
        np.zeros(vectors * (rows.shape[1] + 1)),
        method="L-BFGS-B",
        jac=True,
        options={"gtol": tolerance, "ftol": 1e-12, "maxiter": _MOST_ITERATIONS},
    )
    if found.nit == _MOST_ITERATIONS:
        log.warning("The logistic regression did not converge. Raise its `strength`.")
    weight, bias = unpacked(found.x)
    return design.uncentred(signs * weight, signs.ravel() * bias)


def _rebased(matrix: Array, basis: Array) -> Array:
    return matrix @ basis if basis.ndim == 2 else matrix * basis


def _whitening(design: Design, penalty: Array) -> Array:
    """A basis in which the loss curves about equally in all directions; a diagonal if wide."""
    rows, width = design.centred.shape
    if width > _WIDEST_WHITENED:
        return (_TYPICAL_CURVATURE * design.variance + penalty) ** -0.5
    sample = design.centred[:: max(rows // (_WHITENING_ROWS_A_COLUMN * width), 1)]
    covariance = covariance_of(sample).astype(float)
    # The sample may miss a rare column, and rounding may leave the matrix short of definite.
    np.fill_diagonal(covariance, 1.001 * np.maximum(covariance.diagonal(), design.variance))
    lower = linalg.cholesky(_TYPICAL_CURVATURE * covariance + np.diag(penalty), lower=True)
    return linalg.lapack.dtrtri(lower, lower=True)[0]


def solve_ridge(design: Design, targets: Array, strength: float) -> tuple[Array, Array]:
    """The [outputs, width] weights and the biases, for [rows, outputs] targets."""
    rows, roots = design.centred, np.sqrt(design.weights).astype(design.centred.dtype)[:, None]
    shift = (design.weights / len(rows)).astype(rows.dtype) @ rows
    level = np.average(targets, 0, design.weights)
    rows = rows - shift
    rows *= roots
    rows /= design.spread
    targets = ((targets - level) * roots).astype(rows.dtype)
    if rows.shape[1] <= len(rows):
        weight = _solve_damped(rows.T @ rows, strength, rows.T @ targets)
    else:
        weight = rows.T @ _solve_damped(rows @ rows.T, strength, targets).astype(rows.dtype)
    weight = weight.T / design.spread
    return design.uncentred(weight, level - weight @ shift)


def _solve_damped(gram: Array, strength: float, right: Array) -> Array:
    return np.linalg.solve(gram + strength * np.eye(len(gram)), right)
