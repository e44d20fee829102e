"""What is particular to each loss. The common contract is in test_contracts.py."""

import math

import ot
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from dakit.nn.distances import sliced_wasserstein
from dakit.testing import strategies, term_value
from dakit.testing.strategies import Domains
from dakit_plugins.alignment.adversarial import (
    FlippedAdversary,
    GradientReversal,
    domain_loss,
    reverse_gradient,
)
from dakit_plugins.alignment.kernels import Mmd, discrepancy
from dakit_plugins.alignment.moments import Coral, MeanKl
from dakit_plugins.alignment.wasserstein import gradient_penalty

pairs, pairs_of_two = strategies.feature_pairs(), strategies.feature_pairs(min_rows=2)


def linear(width):
    torch.manual_seed(0)
    return nn.Linear(width, 1).double()


@given(pairs)
def test_mmd_equals_a_double_loop_and_is_at_most_2(pair):
    rows = torch.cat(pair)
    spread = max(torch.pdist(rows).square().mean().item(), 1e-12)

    def mean_kernel(left, right):
        squares = [(x - y).square().sum().item() for x in left for y in right]
        values = [math.exp(-d / (2**j * spread)) for d in squares for j in range(-2, 3)]
        return sum(values) / len(values)

    s, t = pair
    expected = mean_kernel(s, s) + mean_kernel(t, t) - 2 * mean_kernel(s, t)
    assert Mmd().loss(s, t).item() == pytest.approx(expected, abs=1e-9)
    assert expected <= 2


@pytest.mark.parametrize("rows", [torch.zeros(4, 3), torch.full((4, 3), 0.1), torch.eye(4)])
def test_mmd_and_its_gradient_are_zero_on_identical_input(rows):
    source = rows.clone().requires_grad_()
    loss = Mmd().loss(source, rows)
    assert loss.item() == pytest.approx(0, abs=1e-6)
    assert_close(torch.autograd.grad(loss, source)[0], torch.zeros_like(rows))


@given(pairs, st.data())
def test_with_a_fixed_bandwidth_mmds_root_is_a_metric_on_distributions(pair, data):
    (a, b), loss = pair, Mmd(bandwidth=3).loss
    c = data.draw(strategies.features(width=a.shape[1]))
    assert_close(loss(a.repeat(2, 1), b), loss(a, b))
    assert loss(a, c).sqrt() <= loss(a, b).sqrt() + loss(b, c).sqrt() + 1e-7


def plain_kernel(rows, bandwidth=None):
    distances = (rows[:, None] - rows).square().sum(2)
    scale = bandwidth or distances.sum() / (len(rows) ** 2 - len(rows))
    return sum(torch.exp(-distances / (2.0**j * scale)) for j in range(-2, 3)) / 5


@pytest.mark.parametrize(("parts", "bandwidth"), [(1, None), (1, 2.0), (2, None)])
def test_tiles_give_the_value_and_gradient_of_the_whole_kernel(parts, bandwidth):
    torch.manual_seed(0)
    rows = [torch.randn(600, 3).double().requires_grad_() for _ in range(parts)]
    signs = torch.tensor([1 / 250] * 250 + [-1 / 350] * 350, dtype=torch.float64)
    expected = signs @ torch.stack([plain_kernel(part, bandwidth) for part in rows]).prod(0) @ signs
    found = discrepancy(rows, 250, bandwidth)
    assert_close(found, expected, rtol=1e-9, atol=0)
    grads = (torch.autograd.grad(value, rows) for value in (found, expected))
    assert_close(*grads, rtol=1e-7, atol=1e-14)


@given(pairs_of_two)
def test_unbiased_mmd_is_below_the_biased_and_known_on_equal_input(pair):
    unbiased, (rows, n) = Mmd(bandwidth=3, unbiased=True), (pair[0], len(pair[0]))
    assert unbiased.loss(*pair) <= Mmd(bandwidth=3).loss(*pair) + 1e-12
    off_diagonal = (plain_kernel(rows, 3).sum() - n) / (n * n - n)
    assert_close(unbiased.loss(rows, rows), -2 * (1 - off_diagonal) / n)
    assert "non-negative" not in unbiased.properties


@given(strategies.features())
def test_linear_mmd_is_blind_to_covariance(rows):
    assert_close(
        Mmd("linear").loss(rows, rows.mean(0, keepdim=True) + 1).item(), float(rows.shape[1])
    )


def test_coral_known_values():
    assert Coral().loss(torch.tensor([[0.0], [2.0]]), torch.zeros(2, 1)) == 1
    rows = torch.arange(24.0).view(8, 3).sin()
    assert Coral().loss(rows, rows[[3, 1, 7, 0, 2, 6, 5, 4]]).item() == pytest.approx(0, abs=1e-12)


@given(pairs_of_two)
def test_coral_under_shifts_signs_and_scale_and_its_gradient(pair):
    (s, t), loss = pair, Coral().loss
    assert_close(loss(s + 3, 1 - t), loss(s, t))
    assert_close(loss(2 * s, 2 * t), 16 * loss(s, t))
    gap = torch.atleast_2d(torch.cov(s.T) - torch.cov(t.T))
    expected = (s - s.mean(0)) @ gap / (s.shape[1] ** 2 * (len(s) - 1))
    assert_close(torch.autograd.grad(loss(s.requires_grad_(), t), s)[0], expected)


@given(pairs)
def test_mean_kl_ignores_the_scale_of_either_side(pair):
    (s, t), loss = pair, MeanKl().loss
    assert_close(loss(3 * s, t / 2), loss(s, t))
    assert loss(s, 5 * s).item() == pytest.approx(0, abs=1e-9)


@given(pairs, st.floats(0, 3))
def test_reversal_scales_the_encoders_gradient_and_leaves_the_discriminators(pair, strength):
    term = GradientReversal(strength=strength)
    term.discriminator = linear(pair[0].shape[1])
    leaves = [*(x.requires_grad_() for x in pair), term.discriminator.weight]
    plain = torch.autograd.grad(domain_loss(term.discriminator, *pair), leaves)
    expected = [-strength * plain[0], -strength * plain[1], plain[2]]
    assert_close(list(torch.autograd.grad(term.loss(*pair), leaves)), expected, rtol=0, atol=0)


def test_a_negative_strength_is_refused():
    for call in (
        lambda: GradientReversal(strength=-1),
        lambda: reverse_gradient(torch.ones(1), -1),
    ):
        with pytest.raises(ValueError, match="negative"):
            call()


@given(pairs)
def test_the_flipped_and_true_domain_losses(pair):
    term = FlippedAdversary()
    term.adversary = linear(pair[0].shape[1]).requires_grad_(False)
    flipped, true = term.loss(*pair), term.adversary_loss(*pair)
    assert flipped + true >= 4 * math.log(2) - 1e-12
    for parameter in term.adversary.parameters():
        parameter.neg_()
    assert_close((term.loss(*pair), term.adversary_loss(*pair)), (true, flipped))
    for parameter in term.adversary.parameters():
        parameter.zero_()
    assert term.loss(*pair).item() == pytest.approx(2 * math.log(2))


@given(pairs, st.sampled_from([1.0, 2.0, 0.5]))
def test_the_gradient_penalty_of_a_linear_critic(pair, norm):
    critic = linear(pair[0].shape[1])
    critic.weight.data *= norm / critic.weight.norm()
    assert gradient_penalty(critic, *pair).item() == pytest.approx((norm - 1) ** 2, abs=1e-12)


@given(strategies.features(width=1), strategies.features(width=1))
def test_sliced_wasserstein_is_exact_in_one_dimension(left, right):
    expected = ot.emd2([], [], ot.dist(left.numpy(), right.numpy()))
    assert sliced_wasserstein(left, right, 3).item() == pytest.approx(expected, abs=1e-9)


def test_term_value_runs_a_term_that_needs_setup():
    rows, logits = torch.eye(2).double(), torch.zeros(2, 2).double()
    case = Domains(rows, -rows, logits, logits)
    assert 0 < term_value(GradientReversal(), case) == term_value(GradientReversal(), case)
