"""The proxy A-distance: how well a linear classifier tells two domains' features apart."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dakit.interfaces.rows import Rows
from dakit.training.model import Model
from dakit.utils.sampling import sample_ids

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


def domain_distances(
    model: Model, source: Rows, target: Rows, streams: Sequence[str]
) -> dict[str, float]:
    """The distance on the features, and on each row's mean of each named token stream."""
    ours, theirs = (
        _representations(model, rows, rows is target, streams) for rows in (source, target)
    )
    return {f"distance_{name}": proxy_a_distance(ours[name], theirs[name]) for name in ours}


def _representations(
    model: Model, rows: Rows, in_target: bool, streams: Sequence[str]
) -> dict[str, NDArray[Any]]:
    """An encoder that lacks a stream is measured on its main one."""
    found: dict[str, list[torch.Tensor]] = defaultdict(list)
    for batch in model.batches(rows.take(sample_ids(len(rows), _MOST_ROWS)), in_target):
        for view in model.networks[0].views(batch):
            tokens = view.encoding.tokens
            found["features"].append(view.features)
            for name in set(streams) - {"features"} if "states" in tokens else ():
                found[name].append(view.batch.layout.mean(tokens.get(name, tokens["states"])))
    return {name: torch.cat(chunks).cpu().numpy() for name, chunks in found.items()}
