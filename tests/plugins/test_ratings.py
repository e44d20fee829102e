"""Adapting a classifier of ratings."""

from dataclasses import replace

import numpy as np
import pytest

import dakit
from dakit.runs.fitting import fit
from tests.support import job, shipped

STAGES = [{"type": "logistic", "balance": 1}, "onto-scale"]
EVEN = (300,) * 5


def ratings(sizes, sideways=0.0, seed=0):
    """Column 0 rises with the rating, and column 1 is high for the middle ones."""
    stars = np.repeat(np.arange(1, 6), sizes)
    rows = np.random.default_rng(seed).normal(scale=0.5, size=(len(stars), 4))
    rows[:, 0] += stars
    rows[:, 1] += sideways - 0.3 * (stars - 3) ** 2
    return rows, stars


def trained(stages, target):
    overrides = {"stages": stages, "encoder.scale": "none"}
    return dakit.DomainAdapter("linear", overrides=overrides).fit(*ratings(EVEN), X_target=target)


@pytest.mark.parametrize("sizes", [EVEN, (40, 40, 100, 300, 900), (600, 300, 100, 50, 50)], ids=str)
def test_an_offset_beside_the_scale_is_removed_at_any_shares(sizes):
    (target, _), (new_rows, stars) = (ratings(sizes, -4, seed) for seed in (1, 2))
    plain, adapted = trained(STAGES[:1], target), trained(STAGES, target)
    before = dakit.macro_f1(stars, plain.predict(new_rows))
    assert dakit.macro_f1(stars, adapted.predict(new_rows)) > before + 0.2
    assert "onto the source's scale" in adapted.metrics_["notes"][0]


@pytest.mark.parametrize(
    "sizes", [(20, 20, 60, 200, 900), (500, 20, 20, 20, 500), (20, 20, 900, 20, 20)], ids=str
)
def test_other_shares_alone_do_no_harm(sizes):
    target, stars = ratings(sizes, seed=1)
    plain, adapted = (trained(stages, target) for stages in (STAGES[:1], STAGES))
    assert adapted.score(target, stars) > plain.score(target, stars) - 0.015


def test_a_few_rows_are_left_alone():
    model = trained(STAGES, ratings((4,) * 5, -4, seed=1)[0])
    assert model.metrics_["notes"][0].startswith("Chose no adaptation")


@pytest.mark.usefixtures("no_download")
@pytest.mark.parametrize(("min_rows", "tuned"), [(1, True), (1000, False)])
def test_rated_documents_are_moved_onto_the_scale_only_after_fine_tuning(min_rows, tuned):
    changes = {"stages__0__min_rows": min_rows, "stages__0__enough": 1, "train__min_epoch_steps": 1}
    work = job(shipped("auto-small", "documents", task="ratings", **changes))
    (source,), random = work.sources, np.random.default_rng(0)
    stars = random.permutation(np.arange(len(source.labels)) % 3 + 1).astype(str).tolist()
    target = replace(work.target, labels=[""] * len(work.target.labels))
    metrics = fit(replace(work, sources=[replace(source, labels=stars)], target=target)).metrics
    said = " ".join(metrics["notes"])
    assert ("the source's scale" in said, "mixture" in said) == (tuned, not tuned)
    assert metrics["adaptation"]["title"] == "source-only"
