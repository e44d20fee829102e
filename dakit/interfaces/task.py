"""The interface of what is predicted."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from numpy.typing import NDArray
from torch import Tensor

from dakit.interfaces.component import Component
from dakit.interfaces.export import Script, cannot_export


class Task(Component, ABC):
    """Turns labels into tensors, and a network's outputs into predictions and scores.

    Labels are non-empty strings, each in one spelling. *Outputs* are [rows, width] arrays that
    `combine` gave, such as probabilities.
    """

    priority: ClassVar[float] = 0
    """Of the tasks that suit the source's labels, the one with the highest priority is taken."""
    has_classes: ClassVar[bool] = False
    """Whether `encode` gives class numbers, and the outputs are the classes' probabilities."""
    measures: ClassVar[Sequence[str]] = ()
    """The names of the scores that `score` may give."""
    sample_labels: ClassVar[Sequence[str]] = ("negative", "neutral", "positive")
    """The labels of the three classes of synthetic rows in a check."""
    classes: Sequence[str] = ()

    @abstractmethod
    def suits(self, labels: Sequence[str]) -> str | None:
        """If the labels clearly call for this task, the reason, such as "the labels are words"."""

    @abstractmethod
    def fit(self, labels: Sequence[str]) -> None:
        """Learn the classes or scale from the source's training labels, or refuse them."""

    @property
    @abstractmethod
    def width(self) -> int:
        """How many numbers a head gives for a row."""

    @abstractmethod
    def encode(self, labels: Sequence[str]) -> Tensor:
        """The labels as terms and fitted heads receive them, one entry a row."""

    def strata(self, labels: Sequence[str]) -> Sequence[str]:
        """The group of each row, within which validation rows are drawn."""
        return labels if self.has_classes else [""] * len(labels)

    def combine(self, logits: Tensor, predictor: Callable[[Tensor], Tensor]) -> Tensor:
        """From the heads' [members, rows, width] to the outputs; by default, their mean."""
        return logits.mean(0)

    @abstractmethod
    def columns(self, outputs: NDArray[Any]) -> dict[str, Any]:
        """The columns of a prediction table. The first is `prediction`."""

    @abstractmethod
    def score(self, labels: Sequence[str], outputs: NDArray[Any]) -> dict[str, float]:
        """Each measure, and under `majority_MEASURE` what the best constant prediction gets."""

    def exportable(self) -> Script:
        """`columns` for an export."""
        raise cannot_export("task", self, "Serve it with dakit itself.")

    def problem_with(self, label: str) -> str | None:
        """Why the model could never predict a label, as in "is not a number"; or None."""
        return None

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What `fit` learnt, as data that JSON can hold."""

    @abstractmethod
    def load_state(self, state: dict[str, Any]) -> None:
        """Stand in for `fit` when a run is opened."""
