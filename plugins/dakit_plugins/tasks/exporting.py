"""The columns of a prediction. An export runs these too, so they use only NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import dakit


def class_columns(outputs: Any, classes: Sequence[str]) -> dict[str, Any]:
    rounded = outputs.astype(float).round(6).T
    shares = {f"p_{name}": each for name, each in zip(classes, rounded, strict=True)}
    return {"prediction": [classes[i] for i in outputs.argmax(1)], **shares}


def rating_columns(outputs: Any, classes: Sequence[str]) -> dict[str, Any]:
    values = np.array(list(map(dakit.as_number, classes)))
    return class_columns(outputs, classes) | {"expected": (outputs @ values).round(4)}


def number_columns(outputs: Any, decimals: int) -> dict[str, Any]:
    return {"prediction": outputs[:, 0].round(decimals)}
