"""Scores a domain's predictions, and describes them without labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dakit.interfaces.task import Task

COLLAPSE_SHARE = 0.99
ROWS_TO_JUDGE = 20
CONSTANT = "majority_"
"""The prefix of the scores of the best constant prediction."""


class Measure(NamedTuple):
    """How a score is shown."""

    title: str
    percent: bool = False
    higher_is_better: bool = True

    def text(self, value: float) -> str:
        return f"{value:.1%}" if self.percent else f"{value:,.3f}"


_MEASURES = {
    "accuracy": Measure("accuracy", percent=True),
    "macro_f1": Measure("macro-F1", percent=True),
    "rmse": Measure("RMSE", higher_is_better=False),
    "mae": Measure("MAE", higher_is_better=False),
    "r2": Measure("R2"),
}


def measure(name: str) -> Measure:
    return _MEASURES.get(name, Measure(name))


def score(labels: Sequence[str], outputs: NDArray[Any], task: Task) -> dict[str, Any]:
    """The task's scores on the labelled rows."""
    labelled = np.array([bool(label) for label in labels])
    return task.score(list(filter(None, labels)), outputs[labelled]) | {"rows": int(labelled.sum())}


def score_table(blocks: dict[str, dict[str, Any]]) -> list[list[str]]:
    """A header, then each block's scores above those of the best constant prediction."""
    keys = dict.fromkeys(key for scores in blocks.values() for key in scores)
    names = [key for key in keys if key != "rows" and not key.startswith(CONSTANT)]

    def cells(scores: dict[str, Any], prefix: str = "") -> list[str]:
        return [measure(n).text(scores[prefix + n]) if prefix + n in scores else "" for n in names]

    rows = [["", "rows", *(measure(name).title for name in names)]]
    for title, scores in blocks.items():
        constant = "  majority class" if "accuracy" in scores else "  best constant"
        rows += [
            [title, f"{scores['rows']:,}", *cells(scores)],
            [constant, "", *cells(scores, CONSTANT)],
        ]
    return rows


def collapsed_to(outputs: NDArray[Any], task: Task) -> str | None:
    """The prediction that nearly every row is given, if there is one. Needs no labels."""
    if len(outputs) < ROWS_TO_JUDGE:
        return None
    ((prediction, count),) = Counter(task.columns(outputs)["prediction"]).most_common(1)
    return str(prediction) if count >= COLLAPSE_SHARE * len(outputs) else None


def summarise(outputs: NDArray[Any], source_labels: Sequence[str], task: Task) -> dict[str, Any]:
    """What a verdict needs to know of the predictions. It reveals no row."""
    if not task.has_classes:
        return {}
    return {
        "classes": list(task.classes),
        "source_counts": np.bincount(task.encode(source_labels), minlength=task.width).tolist(),
        "predicted_counts": np.bincount(outputs.argmax(1), minlength=task.width).tolist(),
        "confidence": float(outputs.max(1).mean()),
    }
