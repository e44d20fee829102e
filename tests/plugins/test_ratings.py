"""Adapting a classifier of ratings."""

import numpy as np
import pytest

import dakit
from tests.support import shipped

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
    for model in (adapted, plain.adapt(target)):
        assert dakit.macro_f1(stars, model.predict(new_rows)) > before + 0.2
        assert "onto the source's scale" in model.metrics_["notes"][0]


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


def test_it_is_the_adaptation_of_rated_documents_only():
    def last(kind, task):
        return shipped("auto-small", kind, task=task).stages[-1].name

    assert last("documents", "ratings") == "onto-scale"
    assert last("documents", "classification") == "linear-probe"
    assert last("features", "ratings") == "choose"
