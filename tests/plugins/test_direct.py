"""What is particular to each direct fit. The common contracts are in test_contracts.py."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn import linear_model
from sklearn.preprocessing import StandardScaler
from torch.testing import assert_close

import dakit
from dakit_plugins.direct.calibrations import ClassShares, Temperature
from dakit_plugins.direct.heads import Logistic, Ridge
from dakit_plugins.direct.importance import ImportanceWeights
from dakit_plugins.direct.propagation import LabelPropagation, LabelTransport
from dakit_plugins.direct.transforms import Centre, Coral, Subspace, Transport

TRANSFORMS = [Centre(), Centre(scale=True), Coral(), Subspace(), Transport()]


def shifted(rows=200, width=6, classes=3, dtype=torch.float64):
    """Correlated columns of unequal scales, which the target stretches and moves."""
    random = torch.Generator().manual_seed(0)
    labels = torch.arange(rows) % classes
    source, target = torch.randn(2, rows, width, generator=random, dtype=dtype)
    source[:, 0] += labels
    mixing = torch.randn(width, width, generator=random, dtype=dtype) * torch.linspace(1, 3, width)
    source, target = source @ mixing + 5, 1.3 * target[10:] @ mixing + 5.5
    return dakit.Features(source, labels, source[:30], labels[:30], target, classes=classes)


def fitted(part, *arguments):
    part.fit(*arguments)
    return part


def close(ours, theirs, slack=1e-6):
    ours, theirs = (torch.as_tensor(each).detach().double() for each in (ours, theirs))
    assert_close(ours, theirs, rtol=slack, atol=slack)


@pytest.mark.parametrize("shape", [(200, 6, 2), (200, 6, 4), (20, 50, 3), (30, 1100, 2)], ids=str)
@pytest.mark.parametrize("standardise", [True, False])
def test_the_heads_agree_with_scikit_learn(shape, standardise):
    features = shifted(*shape)
    weights = torch.linspace(0.5, 1.5, shape[0]).double()
    features = replace(features, weights=weights)
    scaler = StandardScaler(with_std=standardise).fit(features.source)
    source, target = scaler.transform(features.source), scaler.transform(features.target)

    theirs = linear_model.LogisticRegression(C=0.2, tol=1e-10, solver="newton-cg")
    theirs.fit(source, features.labels, weights)
    ours = fitted(Logistic(5, standardise=standardise, tolerance=1e-10), features)
    close(ours(features.target).softmax(1), theirs.predict_proba(target), 2e-3)

    numbers = replace(features, labels=features.source[:, 0].sin(), classes=0)
    theirs = linear_model.Ridge(5).fit(source, numbers.labels.numpy(), weights.numpy())
    ours = fitted(Ridge(5, standardise=standardise), numbers)
    close(ours(features.target)[:, 0], theirs.predict(target))


def test_balance_trains_under_equal_shares_and_says_so():
    features = shifted()
    features = replace(features, labels=(features.labels == 0).long(), classes=2)
    ours = fitted(Logistic(1, balance=1, standardise=False, tolerance=1e-9), features)
    theirs = linear_model.LogisticRegression(class_weight="balanced", tol=1e-9, solver="newton-cg")
    theirs.fit(features.source, features.labels.numpy())
    close(ours(features.target).softmax(1), theirs.predict_proba(features.target), 1e-4)
    close(ours.shares(features), [0.5, 0.5])
    close(Logistic().shares(features), [0.665, 0.335])


@pytest.mark.parametrize("head", [Logistic, Ridge])
def test_a_column_that_is_constant_in_the_source_has_no_say(head):
    features = shifted(dtype=torch.float32)
    features.source[:, 2] = 1234.567
    assert not fitted(head(standardise=True), features).weight[:, 2].any()


def test_a_restored_head_can_still_be_fine_tuned():
    restored = Logistic()
    restored.load_state_dict(fitted(Logistic(), shifted()).state_dict())
    assert set(dict(restored.named_parameters())) == {"weight", "bias"}


@pytest.fixture
def skada():
    return pytest.importorskip("skada")


def through_skada(adapter, features):
    sizes = len(features.source), len(features.target)
    rows = torch.cat([features.source, features.target]).numpy()
    labels = np.concatenate([features.labels, np.full(sizes[1], -1)])
    found = adapter.fit_transform(rows, labels, sample_domain=np.repeat([1, -2], sizes))
    return getattr(found, "_features", found)


def both_domains(transform, features):
    transform.fit(features)
    return torch.cat([transform(features.source, False), transform(features.target, True)])


def test_the_transforms_agree_with_skada(skada):
    features = shifted()
    for ours, theirs in [
        (Centre(), skada.PerDomain(StandardScaler(with_std=False))),
        (Centre(scale=True), skada.PerDomain(StandardScaler())),
        (Coral(), skada.CORALAdapter()),
        (Coral(shrinkage=0), skada.CORALAdapter(reg=None)),
        (Subspace(3), skada.SubspaceAlignmentAdapter(3)),
    ]:
        close(both_domains(ours, features), through_skada(theirs, features))


def test_transport_agrees_with_skada(skada):
    features = shifted()
    source, target = features.source, features.target
    entropy = 0.2 * float(source.var(0, correction=0).sum() + target.var(0, correction=0).sum())
    moved = through_skada(skada.EntropicOTMappingAdapter(entropy), features)[: len(source)]
    line = linear_model.LinearRegression().fit(source, moved).predict(source)
    ours = fitted(Transport(blur=0.2, strength=1e-9, tolerance=1e-9), features)
    close(ours(source, False) + target.mean(0), line, 1e-5)

    theirs = skada.OTLabelPropAdapter(reg=entropy)
    through_skada(theirs, features)
    guessed = LabelTransport(blur=0.2, tolerance=1e-9).guess(features)
    close(guessed, theirs.yht_continuous_ * len(target), 1e-5)


def test_importance_weights_rest_on_skadas_discriminator(skada):
    features = shifted()
    classifier = linear_model.LogisticRegression(tol=1e-10, solver="newton-cg")
    through_skada(theirs := skada.DiscriminatorReweightAdapter(classifier), features)
    # skada 0.6 then weights by the inverse of these odds.
    odds = theirs.domain_classifier_.decision_function(features.source.numpy())
    ours = ImportanceWeights(1, standardise=False, tolerance=1e-10).log_odds(features)
    close(ours - ours.mean(), odds - odds.mean(), 1e-4)


def test_coral_gives_the_source_the_targets_covariance():
    features = shifted()
    moved = fitted(Coral(shrinkage=0), features)(features.source, False)
    close(moved.T.cov(correction=0), features.target.T.cov(correction=0))


def test_a_subspace_with_fewer_components_than_asked_for_says_so(caplog):
    assert fitted(Subspace(50), shifted()).maps.shape == (2, 6, 6)
    assert "allows 6 of the 50" in caplog.text


def test_a_wide_subspace_keeps_the_direction_that_varies_most():
    features = shifted(rows=40, width=1600)
    features.target[:, 7] += 1e4 * torch.linspace(-1, 1, len(features.target))
    assert fitted(Subspace(2), features).maps[1, 0, 7] > 0.99


@pytest.mark.parametrize("transform", TRANSFORMS, ids=repr)
def test_a_target_whose_statistics_would_spell_out_its_rows_is_refused(transform):
    with pytest.raises(dakit.UserError, match="at least 3 target rows, and got 2"):
        transform.fit(replace(shifted(), target=shifted().target[:2]))


@pytest.mark.parametrize("transform", [Coral, Transport])
def test_features_too_wide_for_a_square_matrix_are_refused(transform):
    with pytest.raises(dakit.UserError, match="`subspace` first"):
        transform(max_width=5).fit(shifted())


def test_transport_copes_with_an_outlier_and_plans_for_no_more_than_max_rows(monkeypatch):
    import ot

    solve, shapes = ot.sinkhorn, []
    monkeypatch.setattr(ot, "sinkhorn", lambda *a, **k: shapes.append(a[2].shape) or solve(*a, **k))
    features = shifted(dtype=torch.float32)
    features.source[::20] *= 1000
    assert fitted(Transport(max_rows=50), features).matrix.isfinite().all()
    assert shapes == [(50, 50)]


def test_labels_spread_along_a_chain_that_a_linear_head_cuts():
    along = torch.linspace(0, 6, 60)
    chains = [torch.stack([side * (1 - along), along + 8 * (side > 0)], 1) for side in (-1, 1)]
    source, labels = torch.cat([chain[:5] for chain in chains]), torch.arange(10) // 5
    features = dakit.Features(source, labels, source, labels, torch.cat(chains), classes=2)
    truth = np.arange(120) // 60
    assert (fitted(Logistic(), features)(features.target).argmax(1).numpy() != truth).any()
    guessed = LabelPropagation(neighbours=6, prior=0, spread=0.99, steps=200).guess(features)
    assert (guessed.argmax(1) == truth).all()


def gaussian_logits(source_shares, target_shares, rows=3000):
    """The exact logits of three unit Gaussians, under the source's shares."""
    random, centres = torch.Generator().manual_seed(0), 1.5 * torch.eye(3)

    def drawn(shares):
        labels = torch.tensor(shares).multinomial(rows, True, generator=random)
        points = centres[labels] + torch.randn(rows, 3, generator=random)
        return points @ centres + torch.tensor(source_shares).log(), labels

    domains = *drawn(source_shares), *drawn(source_shares), drawn(target_shares)[0]
    return dakit.Features(*domains, classes=3)


@pytest.mark.parametrize("method", ["em", "bbse"])
@pytest.mark.parametrize("lacking", [None, 2])
def test_class_shares_are_recovered_even_if_validation_lacks_a_class(method, lacking):
    trained, wanted = [0.5, 0.3, 0.2], [0.1, 0.2, 0.7]
    logits = gaussian_logits(trained, wanted)
    kept = logits.validation_labels != (-1 if lacking is None else lacking)
    logits = replace(
        logits, validation=logits.validation[kept], validation_labels=logits.validation_labels[kept]
    )
    correction = fitted(ClassShares(method), logits, torch.tensor(trained))
    close(correction.shift.exp() * torch.tensor(trained), wanted, 0.04)
    assert correction(logits.source, False).equal(logits.source)


def test_temperature_weights_the_validation_rows_to_the_shares_of_training():
    logits, even = gaussian_logits([0.9, 0.05, 0.05], [0.5, 0.3, 0.2]), torch.full([3], 1 / 3)
    balanced = logits.validation - torch.tensor([0.9, 0.05, 0.05]).log()
    logits = replace(logits, validation=2 * balanced)
    close(fitted(Temperature(), logits, even).temperature, 2, 0.1)


def test_temperature_undoes_overconfidence_and_stays_sane_on_a_perfect_score():
    logits = gaussian_logits([0.5, 0.3, 0.2], [0.5, 0.3, 0.2])
    overconfident = replace(logits, validation=4 * logits.validation)
    close(fitted(Temperature(), overconfident, None).temperature, 4, 0.05)
    perfect = replace(logits, validation=torch.eye(3), validation_labels=torch.arange(3))
    assert fitted(Temperature(), perfect, None)(torch.eye(3), True).softmax(1).max() < 0.9
