"""Scores a domain's predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dakit.data.domain import Domain
from dakit.data.labels import Classes
from dakit.utils.scores import accuracy, macro_f1

COLLAPSE_SHARE = 0.99
_ROWS_TO_JUDGE_COLLAPSE = 20


def score(cells: Sequence[str], probabilities: NDArray[Any], classes: Classes) -> dict[str, Any]:
    """On the labelled rows. A label that the model lacks counts as a miss."""
    labelled = np.array([bool(label) for label in cells])
    labels = list(filter(None, cells))
    classes = classes.including(labels)
    true, predicted = np.array(classes.numbers(labels)), probabilities[labelled].argmax(1)
    scores: dict[str, Any] = {
        "accuracy": accuracy(true, predicted),
        "macro_f1": macro_f1(true, predicted),
    }
    if classes.ratings:
        errors = np.take(classes.ratings, true) - np.take(classes.ratings, predicted)
        scores["rmse"] = float(np.sqrt(np.mean(errors**2)))
    majority = np.full_like(true, np.bincount(true).argmax())
    return scores | {
        "majority_accuracy": accuracy(true, majority),
        "majority_macro_f1": macro_f1(true, majority),
        "rows": len(true),
    }


def collapsed_to(probabilities: NDArray[Any], classes: Classes) -> str | None:
    """The class that nearly every row is given, if there is one. Needs no labels."""
    counts = np.bincount(probabilities.argmax(1), minlength=1)
    if counts.sum() >= _ROWS_TO_JUDGE_COLLAPSE and counts.max() >= COLLAPSE_SHARE * counts.sum():
        return classes.names[counts.argmax()]
    return None


def unknown_labels(domain: Domain, classes: Classes) -> str | None:
    """A sentence that names the domain's labels that are none of the classes."""
    unknown = [(name, n) for name, n in domain.label_counts().items() if name not in classes]
    if not unknown:
        return None
    listed = ", ".join(f"{name[:30]!r} ({count:,} rows)" for name, count in unknown[:8])
    return (
        f"{domain.name} has labels that the source lacks: {listed}. They count as misses. The "
        f"source has {', '.join(classes.names[:12])}; data.target_labels can rename them."
    )
