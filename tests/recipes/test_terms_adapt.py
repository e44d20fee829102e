"""Each gradient method gains on a shift that suits it, and its adapting terms are the cause."""

from functools import cache

import numpy as np
import pytest

import dakit
from tests.shifts import displaced, gushing, nudged, revealed, shortcut, stretched
from tests.support import shipped

GAIN = 0.03
# Source validation is perfect from the first epochs, so it could not choose among them.
QUICK = {"epochs": 10, "min_epoch_steps": 20, "warmup": 0, "selector": "last"}
FEATURES = {"train.optimizer.lr": 0.02, "encoder.dropout": 0.0, "encoder.hidden": 32}
WORDS = {"encoder.vectors": {"type": "random", "width": 6}, "encoder.hidden": 8}
WORDS |= {"train.optimizer.lr": 0.01, "encoder.dropout": 0.0, "head.dropout": 0.0}
WORDS |= {"encoder.tune_vectors": True}

# A shift, and a factor on the weights: the shipped ones are set for real data and longer runs.
METHODS = {
    "dann": (stretched, 5),
    "mmd": (stretched, 1),
    "mcc": (revealed, 1),
    "coral": (stretched, 1),
    "wdgrl": (stretched, 1),
    "cdan": (stretched, 5),
    "jmmd": (stretched, 1),
    "sliced-wasserstein": (stretched, 1),
    "deepjdot": (stretched, 1),
    "das": (displaced, 1),
    "acan": (stretched, 1),
    "daml": (stretched, 5),
    "mutual-learning": (stretched, 5),
    "feature-alignment": (stretched, 5),
    "naive-ensemble": (stretched, 5),
    "mdd": (shortcut, 30),
    "mcd": (revealed, 18),
    "swd": (shortcut, 30),
    "bnm": (displaced, 1),
    "entropy": (revealed, 15),
    "pseudo-labels": (revealed, 10),
    "fixmatch": (nudged, 3),
    "vat": (nudged, 10),
    "difd": (gushing, 10),
    "asc-at": (gushing, 30),
    "difd-no-ca": (gushing, 10),
    "difd-mmd": (gushing, 4),
    "difd-coral": (gushing, 1e4),
    "iatn": (gushing, 10),
}
QUICKLY_TESTED = ("dann", "mmd", "mcc")


@cache
def accuracy(recipe, shift, factor=1):
    """With no `factor`, the adapting terms are removed."""
    kind, overrides = ("aspects", WORDS) if shift is gushing else ("features", FEATURES)
    overrides = overrides | {"train": QUICK}
    for name, loss in shipped(recipe, kind).stages[0].losses.items():
        if name not in ("task", "aspects"):
            scaled = {"type": "scaled", "weight": loss.dump()["weight"], "factor": factor}
            change = {f"losses.{name}.weight": scaled}
            overrides |= {f"losses.{name}": None} if factor is None else change
    scores = []
    # A recurrent network does not unlearn a misleading word with every seed.
    for seed in range(3 if shift is gushing else 1):
        rows, labels, target, truth = shift(np.random.default_rng(seed))
        model = dakit.DomainAdapter(recipe, overrides=overrides | {"seed": seed})
        scores.append(model.fit(rows, labels, X_target=target).score(target, truth))
    return np.mean(scores)


@pytest.mark.parametrize(
    "method",
    [pytest.param(m, marks=[pytest.mark.slow] * (m not in QUICKLY_TESTED)) for m in METHODS],
)
def test_it_gains_unless_its_terms_are_flipped_or_silenced(toys, method):
    shift, factor = METHODS[method]
    baseline = accuracy(method, shift, None) if shift is gushing else accuracy("naive", shift)
    gains = [accuracy(method, shift, sign * factor) - baseline for sign in (1, 0, -1)]
    assert gains[0] > GAIN
    assert max(gains[1:]) < gains[0] / 2
