import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from torch.testing import assert_close

import dakit
from dakit.testing import strategies
from dakit_plugins.words.aspects.convolution import windows
from dakit_plugins.words.aspects.detection import tagging_loss
from dakit_plugins.words.aspects.wrappers import AspectAttention, ContextAllocation
from dakit_plugins.words.bilstm import BiLstm, positional_encoding
from dakit_plugins.words.vectors import RandomVectors
from tests.support import shipped, stage_of


def set_up(encoder, rows):
    torch.manual_seed(0)
    preprocessor = encoder.preprocessor()
    preprocessor.fit(dakit.Corpus([rows]))
    encoder.setup(preprocessor)
    return encoder.eval(), preprocessor(rows)


@given(strategies.rows("aspects"))
def test_difds_encoder_follows_the_papers_equations(rows):
    lstm = BiLstm(4, vectors=RandomVectors())
    encoder, batch = set_up(AspectAttention(ContextAllocation(lstm), softmax=False), rows.take([0]))
    states, allocation, score = lstm.token_states(batch)["states"], encoder.over, encoder.score
    shares = allocation.shares(allocation.hidden(states).tanh()).softmax(1)
    invariant = states * shares[:, :1]
    weights = torch.tanh(
        invariant @ score.query(invariant[batch.tokens["aspect"]].sum(0)) + score.bias
    )
    encoding = encoder(batch)
    assert_close(encoding.features[0], weights @ invariant)
    assert_close(encoding.tokens["specific"], states * shares[:, 1:])
    assert_close(encoding.tokens["states"] + encoding.tokens["specific"], states)


def test_positional_encoding():
    angles = torch.tensor([3.0, 3.0 / 100])
    expected = torch.stack([angles.sin(), angles.cos()], 1).flatten()
    assert_close(positional_encoding(5, 4, torch.device("cpu"))[3], expected)


@given(strategies.matrices(5, 3))
def test_the_tagging_loss_weights_tags_by_rarity_and_divides_by_length(logits):
    layout, tags = dakit.Segments([2, 3]), torch.tensor([0, 1, 0, 0, 2])
    losses = (
        F.cross_entropy(logits, tags, reduction="none") * logits.new_tensor([0.4, 0.8, 0.8])[tags]
    )
    assert_close(tagging_loss(logits, tags, layout), (losses[:2].mean() + losses[2:].mean()) / 2)
    assert tagging_loss(logits, tags * 0, layout) == 0


def test_each_domain_has_its_own_tagger():
    stage = stage_of(shipped("difd"))
    term = stage.groups[0].terms["aspects"]
    term.loss(stage.groups[0].network(stage.data.source), "source").backward()
    assert term.taggers["source"].weight.grad.any()
    assert term.taggers["target"].weight.grad is None


@pytest.mark.parametrize("name", ["difd", "at-lstm", "atae-lstm", "memnet", "ian", "ram", "gcae"])
def test_the_encoder_depends_on_which_aspect_is_asked(name):
    texts, spans = ("the soup is good but the bread is bad",) * 2, ((4, 8), (25, 30))
    rows = dakit.Rows("aspects", {"texts": texts, "aspects": spans, "mentions": (spans,) * 2})
    encoder, batch = set_up(shipped(name, encoder__vectors="random").encoder.build(), rows)
    assert not torch.equal(*encoder(batch).features)


def test_windows_are_those_of_a_padded_convolution():
    items, layout = torch.arange(1.0, 5.0)[:, None], dakit.Segments([1, 3])
    assert windows(items, layout, 3, layout, -1).tolist() == [
        [0, 1, 0],
        [0, 2, 3],
        [2, 3, 4],
        [3, 4, 0],
    ]
