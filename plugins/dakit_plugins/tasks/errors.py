"""How far predicted numbers are from the true ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def error_scores(true: NDArray[Any], predicted: NDArray[Any]) -> dict[str, float]:
    """RMSE, MAE and R², each beside that of the best constant: the mean, or for MAE the median."""
    squared, variance = np.mean((true - predicted) ** 2), true.var()
    scores = {
        "rmse": squared**0.5,
        "mae": np.abs(true - predicted).mean(),
        # As in scikit-learn, constant labels give 1 for no error and else 0.
        "r2": 1 - squared / variance if variance else not squared,
        "majority_rmse": variance**0.5,
        "majority_mae": np.abs(true - np.median(true)).mean(),
        "majority_r2": 0,
    }
    return {name: float(value) for name, value in scores.items()}
