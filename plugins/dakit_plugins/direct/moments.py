"""Means, spreads and covariances of [rows, width] arrays."""

import numpy as np

from dakit.nn import Array


def mean_of(rows: Array) -> Array:
    """Each column's mean, which is exact for a constant column."""
    blocks = np.array_split(rows, -(-len(rows) // 256))
    # Offsets from one row, summed a block at a time, keep float32 both accurate and fast.
    sums = [np.ones(len(block), rows.dtype) @ (block - rows[0]) for block in blocks]
    return (rows[0] + np.sum(sums, 0, np.float64) / len(rows)).astype(rows.dtype)


def variance_of(centred: Array) -> Array:
    return np.einsum("ij,ij->j", centred, centred) / len(centred)


def spread_of(variance: Array, mean: Array) -> Array:
    """Standard deviations to divide by: 1 for a column that varies only by rounding."""
    spread = np.sqrt(variance)
    constant = spread <= np.maximum(np.finfo(spread.dtype).eps * abs(mean), 1e-12 * spread.max())
    return np.where(constant, 1, spread)


def covariance_of(centred: Array) -> Array:
    return centred.T @ centred / len(centred)


def shrunk_covariance(rows: Array, mean: Array, shrinkage: float | None) -> Array:
    """(1 - s) C + s diag(C), where None takes the s of Ledoit and Wolf (2004).

    scikit-learn's `ledoit_wolf` finds the same s on standardised rows with two more products.
    """
    centred = rows - mean
    covariance = covariance_of(centred).astype(np.float64)
    spread = spread_of(covariance.diagonal().astype(rows.dtype), mean)
    scales = np.outer(spread, spread)
    correlation = covariance / scales
    identity = np.eye(len(mean)) * correlation.diagonal().mean()
    if shrinkage is None:
        lengths = np.square(centred, out=centred) @ spread**-2
        noise = np.square(lengths, dtype=np.float64).mean() - np.square(correlation).sum()
        distance = np.square(correlation - identity).sum()
        shrinkage = float(np.clip(noise / len(rows) / distance, 0, 1)) if distance else 0.0
    return ((1 - shrinkage) * correlation + shrinkage * identity) * scales


def matrix_power(covariance: Array, power: float) -> Array:
    """A covariance's power, leaving out the directions in which nothing varies."""
    values, vectors = np.linalg.eigh(covariance)
    varies = values > 1e-12 * values.max()
    return (vectors[:, varies] * values[varies] ** power) @ vectors[:, varies].T
