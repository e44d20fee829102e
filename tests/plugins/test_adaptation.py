"""Each method beats its source-only twin on a synthetic shift of the kind that it is meant for."""

from functools import cache

import numpy as np
import pytest
import torch

import dakit
from dakit.registry.catalog import catalog
from dakit.runs.fitting import fit
from tests.shifts import bent, moved, nudged, revealed, skewed, turned
from tests.support import job, shipped, synthetic_trainer, tiny

# Source validation is perfect from the first epochs, so it could not choose among them.
QUICK = {"train.optimizer.lr": 0.03, "train.selector": "last", "encoder.dropout": 0.0}


@cache
def accuracy(recipe, shift):
    rows, labels, target, truth = shift(np.random.default_rng(0))
    overrides = {} if recipe.startswith("linear") else QUICK
    model = dakit.DomainAdapter(recipe, overrides=overrides).fit(rows, labels, X_target=target)
    return model.score(target, truth)


@pytest.mark.parametrize(
    ("method", "twin", "shift"),
    [
        ("linear-centre", "linear", moved),
        ("linear-coral", "linear", turned),
        ("linear-subspace", "linear", moved),
        ("linear-transport", "linear", turned),
        ("linear-propagation", "linear", revealed),
        ("linear-label-transport", "linear", moved),
        ("linear-importance", "linear", bent),
        ("linear-em", "linear", skewed),
        ("linear-bbse", "linear", skewed),
        ("adabn", "naive-batch-norm", moved),
        ("tent", "naive-batch-norm", moved),
        ("shot", "naive-batch-norm", nudged),
    ],
)
def test_it_beats_its_source_only_twin(method, twin, shift):
    assert accuracy(method, shift) > accuracy(twin, shift) + 0.02


@pytest.mark.parametrize("name", ["centre", "coral", "subspace", "transport", "label-transport"])
def test_a_direct_fit_helps_regression(name):
    rows, labels, target, truth = moved(np.random.default_rng(0))
    scores = [
        dakit.DomainRegressor(recipe).fit(rows, 1.5 * labels, target).score(target, 1.5 * truth)
        for recipe in (f"linear-{name}", "linear")
    ]
    assert scores[0] > scores[1] + 0.5


def changed_by_last_stage(recipe):
    trainer = synthetic_trainer(recipe)
    state = trainer.start
    for stage in recipe.stages:
        before = {name: p.clone() for name, p in state.networks[0].named_parameters()}
        state = stage.build().run(state)
    return {name for name, p in state.networks[0].named_parameters() if not p.equal(before[name])}


def test_tent_moves_only_the_normalisation_and_shot_leaves_the_head():
    norms = {"encoder.norms.0.weight", "encoder.norms.0.bias"}
    assert changed_by_last_stage(shipped("tent", "features", train__epochs=1)) == norms
    moved = changed_by_last_stage(shipped("shot", "features", train__epochs=1))
    assert moved > norms
    assert all(name.startswith("encoder.") for name in moved)


def test_adabn_takes_the_targets_statistics():
    recipe = shipped("adabn", "features", encoder__dropout=0.0)
    state = synthetic_trainer(recipe).start
    encoder = recipe.stages[-1].build().run(state).networks[0].encoder
    sums = state.data.target.tokens["values"] @ encoder.weight + encoder.bias
    torch.testing.assert_close(encoder.norms[0].running_mean, sums.mean(0))
    torch.testing.assert_close(encoder.norms[0].running_var, sums.var(0))


def test_adabn_refuses_an_encoder_without_batch_normalisation():
    with pytest.raises(dakit.UserError, match="`norm: batch`"):
        fit(job(shipped("adabn", "features", encoder__norm="none", train__epochs=1)))


def test_gradient_descent_goes_on_from_a_fitted_head():
    recipe = tiny("{encoder: scaled-features, stages: [logistic, {}]}", "features")
    assert changed_by_last_stage(recipe) == {"heads.0.weight", "heads.0.bias"}


ALIGNMENTS = {entry.name for entry in catalog().all("alignment")} | {"feature-alignment"}
REGRESSION = "{encoder: feedforward, groups: 2, train: {epochs: 1}, losses: {align: %s}}"


@pytest.mark.parametrize("term", sorted(ALIGNMENTS - {"cdan", "joint-mmd"}))
def test_a_feature_alignment_trains_a_regression(term):
    history = fit(job(tiny(REGRESSION % term, "features", "regression"))).history
    values = [line["losses"]["align"] for line in history if "step" in line]
    assert np.isfinite(values).all()
    assert np.any(values)


@pytest.mark.parametrize(
    "term", ["cdan", "joint-mmd", "joint-transport", "margin-disparity", "probers", "fixmatch"]
)
def test_a_term_that_needs_classes_refuses_a_regression(term):
    with pytest.raises(dakit.UserError, match=f"{term} needs classes"):
        tiny(REGRESSION % term, "features", "regression")
