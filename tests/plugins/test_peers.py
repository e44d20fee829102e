"""Losses agree with skada's and pytorch-adapt's, as docs/methods.md says. Both are optional."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from dakit.testing import term_value
from dakit.testing.strategies import Domains
from dakit_plugins.alignment.adversarial import domain_loss
from dakit_plugins.alignment.kernels import Mmd
from dakit_plugins.alignment.moments import Coral
from dakit_plugins.alignment.transport import JointTransport, sliced_wasserstein
from dakit_plugins.pseudo_labels.confidence import ClassConfusion, Entropy, NuclearNorm
from dakit_plugins.pseudo_labels.heads import HeadDiscrepancy
from tests.support import shipped, stage_of

random = torch.Generator().manual_seed(0)
S, T, S_LOGITS, T_LOGITS = (torch.randn(9, w, generator=random).double() for w in (5, 5, 3, 3))
CASE = Domains(S, T + 1, S_LOGITS, T_LOGITS)


def agree(term, theirs):
    assert term_value(term, CASE).item() == pytest.approx(float(theirs), rel=1e-5)


@pytest.fixture
def skada():
    return pytest.importorskip("skada.deep.losses")


@pytest.fixture
def adapt():
    return pytest.importorskip("pytorch_adapt.layers")


def test_skada(skada):
    agree(Coral(), skada.deepcoral_loss(S, T + 1))
    agree(ClassConfusion(2.5), skada.mcc_loss(T_LOGITS, T=2.5))
    uniform = torch.full((9,), 1 / 9).double()
    transport = skada.deepjdot_loss(
        torch.arange(9) % 3, T_LOGITS, S, T + 1, 0.1, 1, uniform, uniform
    )
    agree(JointTransport(0.1, 1), transport)


def test_pytorch_adapt(adapt):
    agree(Coral(), adapt.CORALLoss()(S, T + 1))
    agree(ClassConfusion(2.5), adapt.MCCLoss(T=2.5)(T_LOGITS))
    agree(NuclearNorm(), adapt.BNMLoss()(T_LOGITS))
    agree(Entropy(), adapt.EntropyLoss()(T_LOGITS))
    agree(HeadDiscrepancy(), adapt.MCDLoss()(T_LOGITS, T_LOGITS.roll(1, 1)))


def test_pytorch_adapts_mmd_is_our_unbiased_one_given_a_bandwidth(adapt):
    theirs = adapt.MMDLoss(2.0 ** torch.arange(-2, 3), mmd_type="quadratic", bandwidth=7.0)
    agree(Mmd(bandwidth=7, unbiased=True), theirs(S, T + 1))


def test_pytorch_adapts_sliced_wasserstein_given_one_seed(adapt):
    torch.manual_seed(0)
    theirs = adapt.SlicedWasserstein()(S.float(), T.float())
    torch.manual_seed(0)
    assert_close(sliced_wasserstein(S.float(), T.float(), 128), theirs)


def test_skadas_domain_loss(skada):
    from skada.deep import DANNLoss

    source, target = S[:, 0].float(), T[:, 0].float()
    # skada's discriminator gives the probability of "target".
    theirs = DANNLoss()(domain_pred_s=source.sigmoid(), domain_pred_t=target.sigmoid())
    assert_close(domain_loss(torch.neg, source, target), theirs)


def test_pytorch_adapts_vat_given_one_seed_and_our_lengths(adapt):
    stage = stage_of(shipped("vat", "features", encoder__dropout=0))
    network, batch = stage.groups[0].network, stage.data.target

    class OnValues(torch.nn.Module):
        def forward(self, values):
            return network(replace(batch, tokens={"values": values})).logits

    torch.manual_seed(0)
    theirs = adapt.VATLoss(xi=0.1, epsilon=0.1)(
        batch.tokens["values"], network(batch).logits, OnValues()
    )
    torch.manual_seed(0)
    assert_close(stage.groups[0].terms["smooth"].loss(network(batch), []), theirs)
