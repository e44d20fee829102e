"""The proxy A-distance: how well a linear classifier tells two domains' features apart."""

import warnings
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dakit.evaluation.inspection import sample_ids
from dakit.interfaces.rows import Rows
from dakit.training.model import Model

_MOST_ROWS = 1000
_PENALTIES = 10.0 ** np.arange(-5, 5)


def proxy_a_distance(source: NDArray[Any], target: NDArray[Any]) -> float:
    """2 (1 - 2 e), for the lowest held-out error e of linear SVMs (Ben-David et al. 2007).

    The domains are cut to one size, since otherwise guessing the larger would look like skill.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    random, rows = np.random.default_rng(0), min(len(source), len(target))
    halves = [np.array_split(random.permutation(x)[:rows], 2) for x in (source, target)]
    (train, labels), (test, truth) = (
        (np.concatenate(half), np.repeat([0, 1], len(half[0])))
        for half in zip(*halves, strict=True)
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        models = [LinearSVC(C=c, dual=False, max_iter=100).fit(train, labels) for c in _PENALTIES]
    error = min(min(e, 1 - e) for e in (1 - model.score(test, truth) for model in models))
    return float(2 * (1 - 2 * error))


def domain_distances(model: Model, source: Rows, target: Rows) -> dict[str, float]:
    """On the features and, where there are any, on the mean domain-specific token state."""
    ours, theirs = _representations(model, source), _representations(model, target)
    return {f"distance_{name}": proxy_a_distance(ours[name], theirs[name]) for name in ours}


def _representations(model: Model, rows: Rows) -> dict[str, NDArray[Any]]:
    sample = rows.take(sample_ids(len(rows), _MOST_ROWS))
    found: dict[str, list[torch.Tensor]] = {}
    for batch in model.batches(sample):
        for view in model.networks[0].views(batch):
            found.setdefault("features", []).append(view.features)
            if "states" in view.encoding.tokens:
                specific = view.batch.layout.mean(view.encoding.specific)
                found.setdefault("specific", []).append(specific)
    return {name: torch.cat(chunks).cpu().numpy() for name, chunks in found.items()}
