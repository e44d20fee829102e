import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import dakit
from dakit.utils.precision import products_in
from dakit_plugins.pretrained.encoder import Transformer
from dakit_plugins.pretrained.passes import last_states, length_groups, speed_up

LETTERS = " ".join("abcdefghijklmnopqrst")


def set_up(rows, made_up=True, **options):
    encoder = Transformer(**options)
    pieces = encoder.preprocessor()
    pieces.fit(dakit.Corpus([rows], made_up=made_up))
    encoder.setup(pieces)
    return encoder.eval(), pieces


def spelt(pieces, ids):
    return " ".join(map(pieces.tokenizer.id_to_token, ids.tolist()))


def test_a_long_text_keeps_its_aspect_or_its_two_ends():
    rows = dakit.Rows((LETTERS,), ((24, 25),), (((22, 23), (24, 25)),))
    _, pieces = set_up(rows, max_tokens=10)
    tokens = pieces(rows).tokens
    assert spelt(pieces, tokens["piece"]) == "[CLS] k l m n o p [SEP] m [SEP]"
    assert tokens["aspect"].nonzero().tolist() == [[3]]
    assert tokens["tag"].tolist() == [0, 0, 1, 1, 0, 0, 0, 0, 0, 0]
    assert tokens["segment"].tolist() == [0] * 8 + [1, 1]
    assert (
        spelt(pieces, pieces(dakit.Rows((LETTERS,))).tokens["piece"])
        == "[CLS] a b o p q r s t [SEP]"
    )
    assert spelt(pieces, pieces(dakit.Rows(("[SEP]",))).tokens["piece"]).count("[SEP]") == 1


@given(st.lists(st.integers(1, 300), min_size=1, max_size=40))
def test_length_groups_hold_each_row_once(lengths):
    assert sorted(np.concatenate(list(length_groups(np.array(lengths))))) == list(
        range(len(lengths))
    )


@pytest.mark.parametrize(
    "kind", ["bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta", "mpnet"]
)
def test_rows_together_get_the_states_and_gradients_of_each_row_alone(kind):
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 30}
    model = AutoModel.from_config(AutoConfig.for_model(kind, initializer_range=0.3, **sizes)).eval()
    layout = dakit.Segments([3, 40, 5, 1, 38, 90])
    pieces, slope = torch.randint(2, 30, [layout.total]), torch.randn(layout.total, 16)
    rows = pieces.split(layout.lengths.tolist())
    expected = torch.cat([model(row[None]).last_hidden_state[0] for row in rows])
    speed_up(model)
    found = last_states(model, layout, {"input_ids": pieces})
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    table = model.get_input_embeddings().weight
    grads = (torch.autograd.grad(states, table, slope) for states in (found, expected))
    torch.testing.assert_close(*grads, atol=1e-3, rtol=1e-3)
    with products_in(torch.bfloat16):
        rounded = last_states(model, layout, {"input_ids": pieces})
    assert 0 < (rounded - expected).abs().mean() < 0.05


def test_the_lower_layers_are_frozen():
    encoder, _ = set_up(dakit.Rows((LETTERS,)), frozen=0.5)
    trained = [name for name, p in encoder.named_parameters() if p.requires_grad]
    assert trained
    assert all(".layer.1." in name for name in trained)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["intfloat/e5-small-v2", "FacebookAI/roberta-base"])
def test_real_models_give_the_states_that_transformers_gives(model):
    from transformers import AutoModel, AutoTokenizer

    texts = ("Soup was cold, sadly.", "Soup " + "and more soup " * 60)
    rows = dakit.Rows(texts, ((0, 4),) * 2, (((0, 4),),) * 2)
    encoder, pieces = set_up(rows, made_up=False, model=model)
    inputs = AutoTokenizer.from_pretrained(model)(
        list(texts), ["Soup"] * 2, padding=True, return_tensors="pt"
    )
    expected = AutoModel.from_pretrained(model)(**inputs).last_hidden_state[
        inputs["attention_mask"].bool()
    ]
    torch.testing.assert_close(
        encoder(pieces(rows)).tokens["states"], expected, atol=1e-3, rtol=1e-3
    )
