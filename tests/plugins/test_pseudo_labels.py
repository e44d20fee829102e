"""What is particular to each loss. The common contract is in test_contracts.py."""

import math
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from torch.testing import assert_close

import dakit
from dakit.nn.divergences import entropy, teaching_loss
from dakit.testing import strategies, term_value
from dakit_plugins.policies.schedules import Decay, GaussianRamp, SigmoidRamp
from dakit_plugins.pseudo_labels.confidence import (
    ClassConfusion,
    InformationMaximisation,
    NuclearNorm,
)
from dakit_plugins.pseudo_labels.heads import HeadDiscrepancy, NeighbourGraph
from dakit_plugins.pseudo_labels.peers import FeatureAlignment
from dakit_plugins.pseudo_labels.thresholded import PseudoLabels
from dakit_plugins.words.bilstm import BiLstm
from tests.support import gradients_of, stage_of, tiny

LATER = "stages: [{}, {losses: %s}]"
logits = strategies.features(width=3)


def view(features, *head_logits):
    return dakit.View(None, dakit.Encoding(features), torch.stack(head_logits or [features]))


@given(logits)
def test_the_teaching_loss_is_a_kl_that_only_the_student_feels(student):
    teacher = student.flip(0).roll(1, 1).requires_grad_()
    loss = teaching_loss(student.requires_grad_(), teacher)
    gradients = torch.autograd.grad(loss, [student, teacher], allow_unused=True)
    assert_close(gradients[0] * len(student), student.softmax(1) - teacher.softmax(1))
    assert gradients[1] is None
    assert_close(loss, F.cross_entropy(student, teacher.softmax(1)) - entropy(teacher).mean())
    assert teaching_loss(student + 7, student).item() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(("alignment", "taught"), [(0, [0, 0, 0, 0]), (1, [0, 0, 1, 1])])
def test_alignment_gives_a_starved_class_its_likeliest_rows(alignment, taught):
    leads = torch.tensor([5.0, 4, 2, 1])
    rows = torch.stack([leads, 0 * leads], 1)
    loss = PseudoLabels(threshold=0, alignment=alignment).loss(view(rows), [])
    assert_close(loss, F.cross_entropy(rows, torch.tensor(taught)))


@given(logits)
def test_entropy_peaks_at_uniform(rows):
    assert entropy(rows).max() <= math.log(3) + 1e-12
    uniform = torch.zeros_like(rows, requires_grad=True)
    assert_close(torch.autograd.grad(entropy(uniform).sum(), uniform)[0], torch.zeros_like(rows))


@given(logits)
def test_head_discrepancy_and_feature_alignment_are_metrics(a):
    b, c = a.roll(1, 1), a.flip(0) * 2
    for distance in (
        lambda x, y: HeadDiscrepancy().loss(view(x, x, y), []),
        lambda x, y: FeatureAlignment().loss(view(x), [view(y)]),
    ):
        assert distance(a, a) == 0
        assert distance(a, b) == distance(b, a)
        assert distance(a, c) <= distance(a, b) + distance(b, c) + 1e-12
    assert HeadDiscrepancy().loss(view(a, 100 * a, 100 * b), []) <= 2 / 3 + 1e-12


@given(strategies.domains(min_rows=2))
def test_the_neighbour_graph_ignores_a_shift(case):
    shifted = replace(case, target=case.target + 2)
    assert_close(term_value(NeighbourGraph(), shifted), term_value(NeighbourGraph(), case))


def test_the_neighbour_graph_pushes_apart_equal_rows_with_different_labels():
    assert NeighbourGraph().loss(view(torch.ones(2, 3), torch.eye(2)), []) == pytest.approx(
        1, abs=1e-3
    )
    assert NeighbourGraph().loss(view(torch.ones(2, 3), torch.ones(2, 2)), []) == 0


def test_sure_and_varied_predictions_are_best():
    varied, unsure = view(100 * torch.eye(3)), view(torch.zeros(3, 3))
    assert ClassConfusion().loss(varied, []).item() == pytest.approx(0, abs=1e-6)
    assert ClassConfusion().loss(unsure, []).item() == pytest.approx(2 / 3)
    assert NuclearNorm().loss(varied, []).item() == pytest.approx(-1)


def test_the_temporal_ensemble_averages_each_rows_predictions():
    stage = stage_of(tiny("losses: {e: temporal-ensemble}"))
    term, network, record = stage.groups[0].terms["e"], stage.groups[0].network, stage.record(0)
    stage.updater.take_step(record)
    assert record.values["e"] == [0]
    stage.finish_epoch()
    stage.finish_epoch()
    expected = network.infer(stage.data.target).logits.softmax(1)
    assert_close(term.ensemble[len(stage.data.source) :], 0.75 * expected, atol=1e-2, rtol=0)


def test_the_virtual_adversary_finds_a_worse_direction_than_chance():
    stage = stage_of(tiny("{encoder: {dropout: 0}, losses: {v: virtual-adversary}}"))
    term, network, batch = stage.groups[0].terms["v"], stage.groups[0].network, stage.data.target
    noise = torch.randn(batch.layout.total, term.width, generator=torch.Generator().manual_seed(0))
    noise *= batch.layout.spread(0.5 / batch.layout.sum(noise.square().sum(1)).sqrt())[:, None]
    nudged = network(replace(batch, tokens=batch.tokens | {"noise": noise}))
    assert (
        term.loss(network(batch), []) > 5 * teaching_loss(nudged.logits, network(batch).logits) > 0
    )


def test_schedules():
    def at(schedule, epoch):
        return schedule(dakit.Progress(round(epoch * 10), 10, 20))

    assert (at(GaussianRamp(3, 30), 0.9), at(GaussianRamp(3, 30), 14.5)) == (
        0,
        pytest.approx(0.72, abs=0.005),
    )
    assert at(SigmoidRamp(1, 20), 4) == pytest.approx(2 / (1 + math.exp(-2)) - 1)
    assert [at(Decay(0.2), epoch) for epoch in (2, 4, 12, 20)] == pytest.approx([0.5, 1, 0.5, 0])


@pytest.mark.parametrize("term", ["self-training", "pseudo-labels", "fixmatch"])
@pytest.mark.parametrize(("threshold", "accepted"), [(1, 0), (0, 1)])
def test_a_threshold_logs_its_acceptance_and_backpropagates_even_at_none(term, threshold, accepted):
    stage = stage_of(
        tiny(LATER % f"{{task: null, t: {{type: {term}, threshold: {threshold}}}}}"), 1
    )
    gradients = gradients_of(stage, record := stage.record(0))
    assert record.values["t.accepted"] == [accepted]
    assert (record.values["t"][0] > 0) == accepted
    assert gradients["heads.0.linear.weight"].any() == accepted


def test_pseudo_labels_average_over_all_rows_and_learn_from_the_confident_ones():
    rows = torch.tensor([[0.95, 0.05], [0.4, 0.6]]).log()
    assert PseudoLabels(0.9).loss(view(rows), []).item() == pytest.approx(-math.log(0.95) / 2)


def test_information_maximisation_is_minus_the_mutual_information():
    varied, alike = view(100 * torch.eye(3)), view(100 * torch.eye(3)[[0, 0, 0]])
    assert InformationMaximisation().loss(varied, []).item() == pytest.approx(-math.log(3))
    assert InformationMaximisation().loss(alike, []).item() == pytest.approx(0, abs=1e-6)


def test_centroids_overrule_the_prediction_for_a_row_in_another_cluster():
    stage = stage_of(tiny(LATER % "{c: centroid-labels}"), 1)
    term, cluster = stage.groups[0].terms["c"], torch.arange(len(stage.data.target)) % 2
    predicted = F.one_hot(cluster, 3).float()
    predicted[0] = predicted[1]
    term.infer = lambda _: view(5 * F.one_hot(cluster).float(), 1000 * predicted)
    term.before_stage()
    assert term.labels.equal(cluster)


def test_centroid_labels_refuse_an_untrained_network():
    with pytest.raises(dakit.UserError, match="needs a trained network"):
        stage_of(tiny("losses: {c: centroid-labels}"))


def test_fixmatch_refuses_an_encoder_that_cannot_perturb(monkeypatch):
    monkeypatch.setattr(BiLstm, "perturb", dakit.Encoder.perturb)
    with pytest.raises(dakit.UserError, match="needs an encoder that defines `perturb`"):
        stage_of(tiny("losses: {f: fixmatch}"))
