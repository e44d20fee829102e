"""Tasks whose labels are classes."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

import dakit
from dakit_plugins.tasks.errors import error_scores
from dakit_plugins.tasks.exporting import class_columns, rating_columns

MAX_CLASSES = 1000
_MOST_LONE_CLASSES = 50
_LONGEST_SCALE = 10


def _values(labels: Sequence[str]) -> NDArray[np.float64] | None:
    """The labels' values, if they are three or more numbers."""
    numbers = list(map(dakit.as_number, labels))
    return None if len(numbers) < 3 or None in numbers else np.array(numbers)


class Classification(dakit.Task):
    """Each row has one of up to 1,000 classes."""

    has_classes = True
    measures: ClassVar[Sequence[str]] = ("accuracy", "macro_f1", "rmse")

    def suits(self, labels: Sequence[str]) -> str | None:
        return f"there are {len(set(labels)):,} distinct labels"

    def fit(self, labels: Sequence[str]) -> None:
        counts = Counter(labels)
        self.load_state({"classes": dakit.in_order(counts)})
        lone = sum(count == 1 for count in counts.values())
        if not 2 <= len(counts) <= MAX_CLASSES:
            found = "one class" if len(counts) == 1 else f"{len(counts):,} classes"
            cause = f"a source needs 2 to {MAX_CLASSES} classes, and this has {found}"
        elif lone > max(_MOST_LONE_CLASSES, len(labels) / 2):
            cause = f"{lone:,} of its {len(counts):,} classes have one row each"
        else:
            return
        raise dakit.UserError(
            f"{cause}, such as {self.classes[0][:40]!r}. Is --label-column right?"
            + " For quantities, write plain numbers and add task=regression." * (len(counts) > 1)
        )

    @property
    def width(self) -> int:
        return len(self.classes)

    def encode(self, labels: Sequence[str]) -> Tensor:
        return torch.tensor([self._numbers[label] for label in labels], dtype=torch.long)

    def combine(self, logits: Tensor, predictor: Callable[[Tensor], Tensor]) -> Tensor:
        return predictor(logits)

    def columns(self, outputs: NDArray[Any]) -> dict[str, Any]:
        return self.exportable()(outputs)

    def exportable(self) -> dakit.Script:
        return dakit.Script(class_columns, {"classes": self.classes})

    def score(self, labels: Sequence[str], outputs: NDArray[Any]) -> dict[str, float]:
        """A label that the model lacks counts as a miss."""
        known = [*self.classes, *dakit.in_order(set(labels) - set(self.classes))]
        numbers = {name: number for number, name in enumerate(known)}
        true, predicted = np.array([numbers[label] for label in labels]), outputs.argmax(1)
        majority = np.full_like(true, np.bincount(true).argmax())
        scores = {
            "accuracy": dakit.accuracy(true, predicted),
            "macro_f1": dakit.macro_f1(true, predicted),
            "majority_accuracy": dakit.accuracy(true, majority),
            "majority_macro_f1": dakit.macro_f1(true, majority),
        }
        if (values := _values(known)) is not None:
            errors = error_scores(values[true], values[predicted])
            scores |= {k: v for k, v in errors.items() if k.split("_")[-1] in self.measures}
        return scores

    def problem_with(self, label: str) -> str | None:
        return None if label in self._numbers else "is in no training row"

    def state(self) -> dict[str, Any]:
        return {"classes": list(self.classes)}

    def load_state(self, state: dict[str, Any]) -> None:
        self.classes = tuple(state["classes"])
        self._numbers = {name: number for number, name in enumerate(self.classes)}


class Ratings(Classification):
    """Classes that are numbers on a scale, such as 1 to 5 stars.

    A far miss costs more in training than a near one. The predictions also give each row's
    `expected` rating: the mean under its probabilities.
    """

    priority = 1
    measures = ("accuracy", "macro_f1", "rmse", "mae", "r2")
    sample_labels = ("1", "2", "3")

    def suits(self, labels: Sequence[str]) -> str | None:
        values = _values(names := dakit.in_order(labels))
        # Numbers from 0 are how programs encode classes that have no order.
        if values is None or len(values) > _LONGEST_SCALE or values[0] == 0:
            return None
        steps = np.diff(values)
        if steps.min() not in (0.5, 1) or steps.max() > 3 * steps.min():
            return None
        return f"the labels form a scale from {names[0]} to {names[-1]}"

    def fit(self, labels: Sequence[str]) -> None:
        super().fit(labels)
        if words := [name for name in self.classes if dakit.as_number(name) is None]:
            raise dakit.UserError(
                f"ratings must be numbers, and {words[0][:40]!r} is not. Give each label its place "
                'on the scale, as in "data.source_labels={low: 1, medium: 2, high: 3}".'
            )

    def exportable(self) -> dakit.Script:
        return dakit.Script(rating_columns, {"classes": self.classes})
