"""The task whose labels are quantities."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

import dakit
from dakit_plugins.tasks.errors import error_scores
from dakit_plugins.tasks.exporting import number_columns

_FEWEST_VALUES = 11
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SIGNIFICANT_DIGITS = 7


class Regression(dakit.Task):
    """Each row has one number. Training sees it standardised on the source."""

    priority = 2
    measures = ("rmse", "mae", "r2")
    sample_labels = ("0.5", "1.5", "2.5")

    def suits(self, labels: Sequence[str]) -> str | None:
        counts = Counter(map(dakit.as_number, labels))
        # A few words among numbers are mistakes, which `fit` names.
        if counts.pop(None, 0) > len(labels) / 10 or len(counts) < _FEWEST_VALUES:
            return None
        values, sizes = np.array(sorted(counts.items())).T
        if (values % 1).any() or not _could_be_codes(values, sizes):
            return f"the labels are {len(values):,} distinct numbers"
        return None

    def fit(self, labels: Sequence[str]) -> None:
        for label in labels:
            if problem := self.problem_with(label):
                raise dakit.UserError(
                    f"the label {label[:40]!r} {problem}. Correct it or, if the labels are "
                    "classes, add task=classification."
                )
        commas = [label for label in labels if "," in label]
        if commas and (all(map(_THOUSANDS.fullmatch, commas)) or any("." in x for x in labels)):
            raise dakit.UserError(
                f"does the comma in the label {commas[0]} mark decimals or thousands? Save the "
                "numbers with decimal points and no thousands marks."
            )
        values = _numbers(labels)
        self.load_state({"mean": float(values.mean()), "scale": float(values.std()) or 1.0})

    @property
    def width(self) -> int:
        return 1

    def encode(self, labels: Sequence[str]) -> Tensor:
        return torch.tensor((_numbers(labels) - self.mean) / self.scale, dtype=torch.float32)

    def combine(self, logits: Tensor, predictor: Callable[[Tensor], Tensor]) -> Tensor:
        # In float64, since the mean may be far larger than the spread.
        return logits.mean(0).double() * self.scale + self.mean

    def columns(self, outputs: NDArray[Any]) -> dict[str, Any]:
        return self.exportable()(outputs)

    def exportable(self) -> dakit.Script:
        decimals = _SIGNIFICANT_DIGITS - int(np.ceil(np.log10(self.scale))) - 1
        return dakit.Script(number_columns, {"decimals": decimals})

    def score(self, labels: Sequence[str], outputs: NDArray[Any]) -> dict[str, float]:
        return error_scores(_numbers(labels), outputs[:, 0])

    def problem_with(self, label: str) -> str | None:
        return "is not a number" if dakit.as_number(label) is None else None

    def state(self) -> dict[str, Any]:
        return {"mean": self.mean, "scale": self.scale}

    def load_state(self, state: dict[str, Any]) -> None:
        self.mean: float = state["mean"]
        self.scale: float = state["scale"]


def _numbers(labels: Sequence[str]) -> NDArray[np.float64]:
    return np.array(list(map(dakit.as_number, labels)), np.float64)


def _could_be_codes(values: NDArray[Any], sizes: NDArray[Any]) -> bool:
    """Codes recur, and say nothing of their neighbours' sizes. A quantity thins out smoothly."""
    if np.mean(sizes == 1) >= 0.1 and (len(values) >= 20 or np.mean(sizes == 1) >= 0.5):
        return False
    if sizes.std() < sizes.mean() / 2:
        return True
    centred = sizes - sizes.mean()
    return bool(centred[1:] @ centred[:-1] < 0.5 * (centred @ centred))
