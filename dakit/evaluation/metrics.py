"""Scores a domain's predictions, and describes them without labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dakit.interfaces.task import Task

COLLAPSE_SHARE = 0.99
ROWS_TO_JUDGE = 20
_BINS = 10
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


def scored_blocks(metrics: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """A run's scores, by title. What it is compared with has no constant prediction of its own."""
    titles = {"source_validation": "source validation", "target": "target"}
    blocks = {title: metrics[key] for key, title in titles.items() if key in metrics}
    if rival := metrics.get("adaptation", {}).get("target"):
        title = f"target, {metrics['adaptation']['title']}"
        blocks[title] = {k: x for k, x in rival.items() if not k.startswith(CONSTANT)}
    return blocks


def score_table(blocks: dict[str, dict[str, Any]]) -> list[list[str]]:
    """A header, then each block's scores above those of the best constant prediction."""
    keys = dict.fromkeys(key for scores in blocks.values() for key in scores)
    names = [key for key in keys if key != "rows" and not key.startswith(CONSTANT)]

    def cells(scores: dict[str, Any], prefix: str = "") -> list[str]:
        return [measure(n).text(scores[prefix + n]) if prefix + n in scores else "" for n in names]

    rows = [["", "rows", *(measure(name).title for name in names)]]
    for title, scores in blocks.items():
        constant = "  majority class" if "accuracy" in scores else "  best constant"
        rows.append([title, f"{scores['rows']:,}", *cells(scores)])
        if any(cells(scores, CONSTANT)):
            rows.append([constant, "", *cells(scores, CONSTANT)])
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
    counts = np.bincount(task.encode(source_labels), minlength=task.width).tolist()
    return {"source_counts": counts} | predicted_counts(outputs, task)


def predicted_counts(outputs: NDArray[Any], task: Task) -> dict[str, Any]:
    if not task.has_classes:
        return {}
    return {
        "classes": list(task.classes),
        "predicted_counts": np.bincount(outputs.argmax(1), minlength=task.width).tolist(),
        "confidence": float(outputs.max(1).mean()),
    }


def reliability(labels: Sequence[str], outputs: NDArray[Any], task: Task) -> dict[str, Any]:
    """Confidence against accuracy in bins of equal width, and the expected calibration error."""
    given = np.array(labels, object)
    chances = outputs[given != ""]
    right = np.array(task.classes, object)[chances.argmax(1)] == given[given != ""]
    bins = (chances.max(1) * _BINS).astype(int).clip(max=_BINS - 1)
    rows, confidence, accuracy = (np.bincount(bins, x) for x in (None, chances.max(1), right))
    return {
        "error": float(abs(confidence - accuracy).sum() / len(bins)),
        "rows": rows[rows > 0].tolist(),
        "confidence": (confidence[rows > 0] / rows[rows > 0]).tolist(),
        "accuracy": (accuracy[rows > 0] / rows[rows > 0]).tolist(),
    }
