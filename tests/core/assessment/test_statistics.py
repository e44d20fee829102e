"""The sampling and the intervals, against their definitions and against SciPy."""

import numpy as np
import pytest
import torch
from scipy import sparse, stats

from dakit import Evidence, Geometry, Rows
from dakit.assessment.identity import TrainedRows, places_among, row_keys
from dakit.assessment.intervals import Guesses, Survey
from dakit.assessment.observation import Observation, Opinions
from dakit.assessment.picking import Lottery
from dakit.assessment.summary import summarise
from dakit.registry.catalog import catalog


@pytest.fixture(autouse=True)
def _seeded():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


def clusters(rows, classes=3, width=5):
    labels = torch.arange(rows) % classes
    return torch.randn(rows, width) + 2.5 * torch.eye(classes, width)[labels], labels


def summary_of(features, labels):
    return summarise(features, labels, labels.bincount(), (features, labels))


def test_with_equal_chances_and_no_guess_the_intervals_are_wilson_s_and_student_s():
    survey, values = Survey(np.full(200, 1 / 200), 10_000, False, 0.9), np.arange(200) < 150
    wilson = stats.binomtest(150, 200).proportion_ci(0.9, "wilson")
    assert survey.share(values * 1.0)[1:] == pytest.approx(tuple(wilson), abs=1e-3)
    student = stats.ttest_1samp(np.arange(200.0), 0).confidence_interval(0.9)
    assert survey.mean(np.arange(200.0))[1:] == pytest.approx(tuple(student))


def test_labels_of_all_rows_leave_no_doubt_and_a_faultless_few_leave_some():
    assert Survey(np.full(7, 1 / 7), 7, True, 0.9).share(np.arange(7) % 2) == pytest.approx(
        [3 / 7] * 3
    )
    assert Survey(np.full(50, 0.02), 5000, True, 0.9).share(np.ones(50)).low < 0.96


@pytest.mark.parametrize("noise", [0.3, 30], ids=["good guesses", "useless guesses"])
def test_picked_rows_have_their_stated_chances_and_intervals_cover(noise):
    features, labels = clusters(600)
    summary, random = summary_of(features, labels), np.random.default_rng(0)
    outputs = summary.outputs(features + 1.5 * torch.randn_like(features))
    seen = Observation(features, outputs, np.arange(600), 600, torch.empty(0))
    assessor = catalog().find("assessor", "reference").load()()
    lottery = Lottery.of(Opinions.of(seen, summary, [assessor]), np.ones(600), 50)
    right = (outputs.argmax(1) == labels).double().numpy()
    guesses = (right + noise * random.normal(size=600)).clip(0, 1)
    draws, found = [lottery.draw(random) for _ in range(1000)], []
    for rows in draws:
        weights = 1 / lottery.chances[rows]
        survey = Survey(weights / weights.sum(), 600, True, 0.9)
        found.append(survey.share(right[rows], Guesses(guesses[rows], guesses)))
    estimates, lows, highs = np.array(found).T
    assert {len(set(rows)) for rows in draws} == {50}
    assert np.bincount(np.concatenate(draws)) / 1000 == pytest.approx(lottery.chances, abs=0.06)
    assert right[draws].mean() < right.mean() - 0.05
    assert estimates.mean() == pytest.approx(right.mean(), abs=0.01)
    assert ((lows <= right.mean()) & (right.mean() <= highs)).mean() >= 0.88
    wilson = stats.binomtest(round(50 * right.mean()), 50).proportion_ci(0.9, "wilson")
    assert (highs - lows).mean() < (0.8 if noise < 1 else 1.05) * (wilson.high - wilson.low)


def test_a_left_out_correction_is_that_of_the_other_rows():
    features, labels = clusters(80)
    geometry, guesses, truth = Geometry(features), torch.rand(80, 3), torch.eye(3)[labels[:10]]
    _, left_out = geometry.corrected(guesses, torch.arange(10), truth)
    without_first, _ = geometry.corrected(guesses, torch.arange(1, 10), truth[1:])
    assert left_out[0].tolist() == pytest.approx(without_first[0].tolist())


def test_synthetic_rows_keep_a_column_of_two_values_and_its_shares():
    features, labels = clusters(3000)
    features[:, 0], features[:, 1] = 2.0 * (features[:, 0] > 2) - 0.5, 0.3
    drawn = summary_of(features, labels).draw(labels)
    assert drawn[:, :2].unique(dim=0).equal(features[:, :2].unique(dim=0))
    assert torch.allclose(*(x[labels == 0, 0].mean() for x in (drawn, features)), atol=0.1)


def test_synthetic_rows_have_the_source_s_means_and_covariance():
    features, labels = clusters(3000)
    features = features @ torch.randn(5, 5)
    drawn = summary_of(features, labels).draw(labels)
    assert torch.allclose(drawn.T.cov(), features.T.cov(), atol=0.1 * features.var(0).max())
    assert torch.allclose(drawn[labels == 1].mean(0), features[labels == 1].mean(0), atol=0.3)


@pytest.mark.parametrize("entry", catalog().all("assessor"), ids=lambda entry: entry.name)
@pytest.mark.parametrize(("rows", "scale"), [(1, 1), (2, 1), (40, 0), (40, 1e4)])
def test_an_opinion_is_a_distribution_even_on_degenerate_rows(entry, rows, scale):
    summary = summary_of(*clusters(60))
    features = clusters(rows)[0] * scale
    opinion = entry.load()().opinion(Evidence(features, summary.outputs(features), summary))
    assert opinion.shape == (rows, 3)
    assert opinion.sum(1).tolist() == pytest.approx([1] * rows)


def test_a_row_is_known_whether_sparse_or_dense_and_a_recurring_one_only_once():
    values = np.float32([[0, 1, 2], [1, 0, 2], [-0.0, 1, 2], [0, 0, 0], [0, -1, -2]])
    dense, thin = (Rows("features", {"features": x}) for x in (values, sparse.csr_array(values)))
    assert row_keys(dense).tolist() == row_keys(thin).tolist()
    assert len(set(row_keys(dense))) == 4
    assert places_among(dense, thin.take([2, 3, 0, 0])).tolist() == [0, 3, 2, -1]
    trained = TrainedRows().with_labelled(dense.take([0]))
    assert trained.include(dense).tolist() == [True, False, True, False, False]
    assert trained.include(dense.take([0, 1] * 5)).sum() == 1
