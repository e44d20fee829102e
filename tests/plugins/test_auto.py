"""What is particular to the parts of `auto`. The common contracts are in test_contracts.py."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.metrics import cohen_kappa_score
from torch.testing import assert_close

import dakit
from dakit.recipe.specs import parse_spec, specs_in
from dakit.runs.fitting import fit
from dakit.testing import check_component
from dakit_plugins.auto.forest import Forest
from dakit_plugins.auto.neighbours import agreement, nearest_neighbours
from dakit_plugins.auto.sampling import sample_by_class
from tests.support import job, shipped

HEAD = {"type": "stack", "heads": [{"type": "logistic", "balance": 1}]}
ADAPTED = [HEAD, {"type": "choose", "candidates": {"mixture": ["target-mixture"]}}]
WIDTH = 12


@pytest.fixture(autouse=True)
def _seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def clusters(sizes, shift=0.0, seed=0, apart=5.0):
    """Class k lies `apart` along column k. `shift` moves all rows from class 0 towards class 1."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.random.default_rng(seed).normal(size=(len(labels), WIDTH))
    rows += apart * np.eye(WIDTH)[labels]
    rows[:, :2] += shift * apart * np.array([-1, 1])
    return rows, labels


def trained(stages, source, target, estimator=dakit.DomainAdapter):
    overrides = {"stages": stages, "encoder.scale": "none"}
    return estimator("auto-small", overrides=overrides).fit(*source, X_target=target)


def notes(model):
    return " ".join(model.metrics_["notes"])


def fitted(spec, rows, labels, classes=0):
    rows, labels = torch.tensor(rows).float(), torch.tensor(labels)
    labels = labels if classes else labels.float()
    head = parse_spec(dakit.FittedHead, spec).build()
    head.fit(dakit.Features(rows, labels, rows[:0], labels[:0], rows[:0], classes=classes))
    return head


@pytest.mark.parametrize("sizes", [(200, 200), (350, 50), (50, 350), (200, 100, 40)], ids=str)
def test_the_mixture_tells_moved_features_from_moved_shares(sizes):
    source, (target, _) = clusters([150] * len(sizes)), clusters(sizes, 0.45, seed=1)
    new_rows, labels = clusters(sizes, 0.45, seed=2)
    plain, adapted = (trained(stages, source, target) for stages in ([HEAD], ADAPTED))
    assert dakit.macro_f1(labels, plain.predict(new_rows)) < 0.93
    assert dakit.macro_f1(labels, adapted.predict(new_rows)) > 0.96
    shares = adapted.predict_proba(new_rows).mean(0)
    np.testing.assert_allclose(shares, np.divide(sizes, sum(sizes)), atol=0.04)
    assert notes(adapted).startswith("Chose mixture, since its neighbour-agreement is")


@pytest.mark.parametrize("sizes", [(380, 20, 20), (200, 200, 0), (400, 0, 0)], ids=str)
def test_a_target_that_differs_only_in_its_shares_is_not_harmed(sizes):
    source, (target, labels) = clusters([150] * 3), clusters(sizes, seed=1)
    assert trained(ADAPTED, source, target).score(target, labels) > 0.98


def test_a_confident_model_is_left_alone_whatever_clusters_the_target_has():
    source, (target, _) = clusters([200, 200], apart=2.5), clusters([10, 590], 0.2, 1, 2.5)
    target[-120:, 2:] += 3
    plain, adapted = (trained(stages, source, target) for stages in ([HEAD], ADAPTED))
    np.testing.assert_array_equal(adapted.predict_proba(target), plain.predict_proba(target))
    assert "loses too little confidence" in notes(adapted)


def test_an_adapted_model_reloads_and_predicts_the_same(tmp_path):
    source, (target, _) = clusters([100, 100]), clusters([150, 50], 0.45, seed=1)
    heads = {"type": "stack", "heads": [{"type": "forest", "trees": 10}, "logistic"]}
    model = trained([heads, "target-mixture"], source, target)
    model.save(tmp_path / "run")
    restored = dakit.load(tmp_path / "run").predict_proba(target)
    np.testing.assert_array_equal(restored, model.predict_proba(target))


class AfterItsHead(dakit.Stage):
    """Gives the mixture the fitted head that the contract's synthetic state lacks."""

    needs_classes = True

    def run(self, state):
        for spec in (HEAD, "target-mixture"):
            state = parse_spec(dakit.Stage, spec).build().run(state)
        return state


def test_the_mixture_keeps_the_contract_of_stages():
    check_component(AfterItsHead)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda rows: rows[:10], "it has under 30 rows"),
        (lambda rows: rows * 0, "its rows are all alike"),
        (lambda rows: rows, "much of its variance is in categories"),
    ],
)
def test_the_mixture_says_why_it_stands_back(change, reason):
    rows, labels = clusters([60, 60])
    rows = (rows > 1).astype(float)
    said = notes(trained(ADAPTED, (rows, labels), change(rows[::-1])))
    assert said == f"Chose no adaptation. No mixture is fitted to the target, since {reason}."


def word_counts(sizes, own, seed):
    """Each class has a rare word that both domains use, and ten that only the domain `own` does."""
    labels, random = np.repeat([0, 1], sizes), np.random.default_rng(seed)
    rates = np.full((2, 200), 0.05)
    for label in (0, 1):
        rates[label, label] = 1.2
        rates[label, 20 * own + 10 * label + np.arange(10, 20)] = 0.15 + 0.25 * own
    return random.poisson(rates[labels]), labels


@pytest.mark.parametrize("sizes", [(200, 200), (330, 70)], ids=str)
def test_word_counts_learn_the_targets_own_words_with_or_without_the_source(sizes):
    source, (target, _) = word_counts((200, 200), 0, seed=0), word_counts(sizes, 1, seed=1)
    new_rows, labels = word_counts(sizes, 1, seed=2)
    small = {"stages.0.heads.0.trees": 20}
    plain, adapted = (
        dakit.DomainAdapter(name, overrides=small).fit(*source, X_target=target)
        for name in ("auto-small-source", "auto-small")
    )
    before = dakit.macro_f1(labels, plain.predict(new_rows))
    for model in (adapted, plain.adapt(target)):
        assert dakit.macro_f1(labels, model.predict(new_rows)) > before + 0.05
        assert "Chose word mixture" in notes(model)


def test_too_few_rows_of_word_counts_are_left_alone():
    source, (target, _) = word_counts((100, 100), 0, seed=0), word_counts((30, 30), 1, seed=1)
    model = dakit.DomainAdapter("auto-small", overrides={"encoder.scale": "tf-idf"})
    model.fit(*source, X_target=target)
    assert "since it has under 100 rows." in notes(model)


def test_the_mixture_needs_a_fitted_head():
    with pytest.raises(dakit.UserError, match="corrects a fitted head"):
        trained(["target-mixture"], clusters([30, 30]), clusters([30, 30])[0])


@pytest.mark.parametrize(
    ("sizes", "shift", "handicap", "chosen"),
    [
        ((200, 200), 0.45, 0, "centred"),
        ((200, 200), 0.45, 1, "no adaptation"),
        ((360, 40), 0, 0, "no adaptation"),
    ],
)
def test_choose_keeps_a_candidate_only_where_it_helps(sizes, shift, handicap, chosen):
    source, (target, labels) = clusters([150, 150]), clusters(sizes, shift, seed=1)
    choice = {"type": "choose", "candidates": {"centred": ["centre", HEAD]}}
    choice |= {"handicaps": {"centred": handicap}, "otherwise": ["class-shares"]}
    model = trained([HEAD, choice], source, target)
    assert notes(model).startswith(f"Chose {chosen}, since")
    assert (model.score(target, labels) > 0.98) == (not handicap)
    assert ("class shares" in notes(model)) == (chosen == "no adaptation")


def test_no_candidate_takes_the_name_of_no_adaptation():
    with pytest.raises(dakit.UserError, match="always competes"):
        shipped(
            "linear", "features", stages=[{"type": "choose", "candidates": {"no adaptation": []}}]
        )


def test_agreement_is_cohens_kappa_and_zero_for_one_class():
    classes, others = torch.randint(3, (90,)), torch.randperm(90)
    expected = cohen_kappa_score(classes, classes[others])
    assert agreement(classes, others[:, None]) == pytest.approx(expected)
    assert agreement(classes * 0, others[:, None]) == 0
    assert (nearest_neighbours(torch.randn(90, 4), 5) != torch.arange(90)[:, None]).all()


def test_a_sample_by_class_keeps_rare_classes_whole():
    labels = torch.tensor([0] * 100 + [1] * 3 + [2] * 40)
    rows = sample_by_class(labels, 23)
    assert labels[rows.unique()].bincount().tolist() == [10, 3, 10]


@pytest.mark.parametrize("classes", [0, 3])
def test_the_forest_predicts_as_scikit_learn_does(classes):
    rows, labels = clusters([40, 0, 40], apart=1.5)
    new_rows = clusters([30, 30], seed=1)[0]
    forest = fitted({"type": "forest", "trees": 7, "split_columns": 3}, rows, labels, classes)
    torch.manual_seed(0)
    theirs = (ExtraTreesClassifier if classes else ExtraTreesRegressor)(
        7,
        min_samples_leaf=3,
        max_leaf_nodes=2048,
        max_features=3,
        random_state=int(torch.randint(2**31, ())),
    ).fit(rows, labels)
    ours = forest(torch.tensor(new_rows).float())
    if classes:
        ours = ours.exp()[:, [0, 2]] - Forest().smoothing / classes
    expected = theirs.predict_proba(new_rows) if classes else theirs.predict(new_rows)[:, None]
    assert_close(ours, torch.tensor(expected).float())


def test_no_leaf_holds_a_single_label():
    rows, numbers = np.random.default_rng(0).normal(size=(2, 60, 3))
    forest = fitted({"type": "forest", "trees": 5, "max_rows": 40}, rows, numbers[:, 0])
    assert not np.isclose(forest.leaves.numpy(), numbers[:, 0], rtol=1e-6).any()


def test_a_handicap_must_name_a_candidate():
    choice = {"type": "choose", "candidates": {"centred": ["centre"]}, "handicaps": {"centered": 1}}
    with pytest.raises(dakit.UserError, match="did you mean"):
        shipped("linear", "features", stages=[choice])


def test_the_stack_is_calibrated_where_its_head_is_far_too_timid():
    head = {"type": "stack", "heads": [{"type": "logistic", "strength": 3000}]}
    stack = fitted(head, *clusters([400, 400], apart=1.5), classes=2)
    rows, labels = clusters([2000, 2000], seed=1, apart=1.5)
    confidence, predicted = stack(torch.tensor(rows).float()).detach().softmax(1).max(1)
    assert float(confidence.mean()) == pytest.approx(
        dakit.accuracy(labels, predicted.numpy()), abs=0.03
    )


@pytest.mark.parametrize("linear", [True, False])
def test_the_stack_turns_to_the_head_that_clearly_leads(linear):
    rows = np.random.default_rng(0).normal(size=(500, 20 if linear else 2))
    numbers = rows.sum(1) if linear else rows.prod(1)
    forest = {"type": "forest", "trees": 10}
    weights = fitted({"type": "stack", "heads": [forest, "ridge"]}, rows, numbers).factors
    assert weights[int(linear)] > 0.9
    stack = fitted({"type": "stack", "heads": [forest, "logistic"]}, rows, 1 * (numbers > 0), 2)
    assert bool(stack.factors[1]) == linear


def test_the_stack_takes_a_class_of_one_row():
    rows, labels = clusters([20, 1, 20])
    logits = fitted(HEAD, rows, labels, classes=3)(torch.tensor(rows).float())
    assert dakit.accuracy(labels, logits.argmax(1).numpy()) > 0.95


@pytest.mark.parametrize(
    ("gap", "share"), [([0.3] * WIDTH, 0), ([8] + [0] * (WIDTH - 1), 0), ([3] * WIDTH, 0.5)]
)
def test_a_regression_target_is_moved_only_from_outside_the_source(gap, share):
    rows, target = np.random.default_rng(0).normal(size=(2, 300, WIDTH))
    source, target = (rows, rows.sum(1)), target + gap
    plain, moved = (
        trained(stages, source, target, dakit.DomainRegressor)
        for stages in (["ridge"], ["ridge", "shift-into-range"])
    )
    expected = (1 - share) * plain.predict(target).mean()
    assert moved.predict(target).mean() == pytest.approx(expected, abs=0.2)
    assert ("no adaptation" in notes(moved)) == (not share)


@pytest.mark.parametrize(
    ("apart", "min_rows", "outcome"),
    [(5, 100, "stays frozen, since a head"), (0, 100, "is fine-tuned"), (0, 999, "has under 999")],
)
def test_the_probe_tunes_only_a_source_that_is_hard_and_large(apart, min_rows, outcome):
    probe = {"type": "linear-probe", "head": "logistic", "min_rows": min_rows, "max_rows": 100}
    probe |= {"frozen": ["logistic"], "tuned": [{}]}
    model = trained([probe], clusters([150] * 3, apart=apart), None)
    assert outcome in notes(model)
    assert len(model.metrics_["stages"]) == ("tuned" in outcome)


@pytest.mark.usefixtures("no_download")
def test_documents_are_fine_tuned_from_the_probe_and_self_training_must_compete():
    changes = {"stages__0__min_rows": 1, "stages__0__enough": 1, "train__min_epoch_steps": 1}
    work = job(shipped("auto-small", "documents", **changes))
    shuffled = np.random.default_rng(0).permutation(work.sources[0].labels).tolist()
    metrics = fit(replace(work, sources=[replace(work.sources[0], labels=shuffled)])).metrics
    assert metrics["notes"][0].startswith("The encoder is fine-tuned")
    assert "self-training" in metrics["notes"][1]
    assert "no adaptation" in metrics["notes"][1]
    assert len(metrics["stages"]) == 1 + metrics["notes"][1].startswith("Chose self-training")


@pytest.mark.parametrize("task", ["classification", "ratings", "regression"])
@pytest.mark.parametrize("kind", ["aspects", "documents", "features", "images"])
@pytest.mark.parametrize("name", ["auto", "auto-small"])
def test_each_twin_has_the_same_model_and_reads_no_target(name, kind, task):
    ours, twin = (shipped(each, kind, task=task) for each in (name, f"{name}-source"))
    assert (ours.adapts, twin.adapts) == (True, False)
    different = {key for key, value in ours.dump().items() if value != twin.dump()[key]}
    assert different == {"description", "stages"}

    def heads_and_training(recipe):
        specs = [spec.dump() for spec in specs_in(recipe.stages)]
        return [
            spec.get("heads", spec.get("train")) for spec in specs if {"heads", "train"} & {*spec}
        ]

    assert heads_and_training(ours) == heads_and_training(twin)
