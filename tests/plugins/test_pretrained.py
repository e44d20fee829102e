import json
import pickle
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import dakit
from dakit.utils.precision import products_in
from dakit_plugins.pretrained import encoder as encoder_module
from dakit_plugins.pretrained.bottleneck import Bottleneck
from dakit_plugins.pretrained.encoder import Transformer
from dakit_plugins.pretrained.passes import length_groups
from dakit_plugins.words.aspects.wrappers import AspectAttention
from tests.stand_ins import WORDS, aspects, documents, text_model
from tests.support import job, tiny, weights

LETTERS = " ".join("abcdefghijklmnopqrst")
TEXTS = ("the soup was good", "bad", "the bread was bad . " * 20, "good soup", "bad soup", "bad")
ENGLISH = documents(*TEXTS)
GERMAN = documents("die suppe war gut", "das brot war alt")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DAKIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return text_model(tmp_path_factory.mktemp("bert"))


@pytest.fixture
def computed(monkeypatch):
    """The number of rows in each pass through frozen layers."""
    counts, original = [], encoder_module.through_frozen_blocks

    def counting(blocks, layout, *others):
        counts.append(len(layout))
        return original(blocks, layout, *others)

    monkeypatch.setattr(encoder_module, "through_frozen_blocks", counting)
    return counts


def set_up(encoder, *domains):
    pieces = encoder.preprocessor()
    pieces.fit(dakit.Corpus(domains or [ENGLISH]))
    encoder.setup(pieces)
    return encoder.eval(), pieces


def reopened(trained, pieces, fresh):
    restored = fresh.preprocessor()
    restored.load_state(json.loads(json.dumps(pieces.state())))
    fresh.setup(restored)
    fresh.load_state_dict(trained.state_dict())
    return fresh.eval(), restored


def features(encoder, rows=ENGLISH):
    encoder, pieces = set_up(encoder)
    return encoder(pieces(rows)).features


def spelt(pieces, batch):
    return " ".join(map(pieces.tokenizer.id_to_token, batch.tokens["piece"].tolist()))


def test_a_long_text_keeps_its_aspect_or_its_two_ends(bert):
    rows = aspects(LETTERS, (24, 25), (22, 23))
    _, pieces = set_up(Transformer(bert, max_tokens=10))
    tokens = pieces(rows).tokens
    assert spelt(pieces, pieces(rows)) == "[CLS] k l m n o p [SEP] m [SEP]"
    assert tokens["aspect"].nonzero().tolist() == [[3]]
    assert tokens["tag"].tolist() == [0, 0, 1, 1, 0, 0, 0, 0, 0, 0]
    assert tokens["segment"].tolist() == [0] * 8 + [1, 1]
    assert spelt(pieces, pieces(documents(LETTERS))) == "[CLS] a b o p q r s t [SEP]"
    assert spelt(pieces, pieces(documents("[SEP]"))).count("[SEP]") == 1


@given(st.lists(st.integers(1, 300), min_size=1, max_size=40))
def test_length_groups_hold_each_row_once(lengths):
    rows = np.concatenate(list(length_groups(np.array(lengths))))
    assert sorted(rows) == list(range(len(lengths)))


@pytest.mark.parametrize(
    "family",
    ["bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta", "mpnet", "deberta"],
)
def test_each_path_gives_the_states_and_gradients_of_each_row_alone(family, tmp_path):
    from transformers import AutoModel

    folder = text_model(tmp_path, family, **{"hidden_dim": 32} if family == "distilbert" else {})
    encoder, pieces = set_up(Transformer(folder))
    batch, theirs = pieces(ENGLISH), AutoModel.from_pretrained(folder)
    rows = batch.tokens["piece"].long().split(batch.layout.lengths.tolist())
    expected = torch.cat([theirs(row[None]).last_hidden_state[0] for row in rows])
    found, slope = encoder(batch).tokens["states"], torch.randn_like(expected)
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    grads = (
        torch.autograd.grad(states, model.get_input_embeddings().weight, slope)
        for states, model in ((found, encoder.model), (expected, theirs))
    )
    assert_close(*grads, atol=1e-3, rtol=1e-3)
    for share in (0, 0.5, 1):
        encoder.freeze(share)
        assert_close(encoder(batch).features, batch.layout.mean(expected), atol=1e-4, rtol=1e-4)
        with products_in(torch.bfloat16):
            error = (encoder(batch).features - batch.layout.mean(expected)).abs().mean()
        assert (family != "deberta") * 1e-5 < error + 1e-9 < 0.05


def test_the_tuned_path_can_be_turned_off_and_registers_nothing(bert):
    from transformers import AttentionInterface

    before = list(AttentionInterface())
    plain, _ = set_up(Transformer(bert, tuned=False))
    assert not any(type(m).__module__.startswith("dakit") for m in plain.model.modules())
    assert_close(features(plain), features(Transformer(bert)), atol=1e-5, rtol=1e-5)
    assert list(AttentionInterface()) == before


@pytest.mark.parametrize(
    ("frozen", "fixed"),
    [(0, ()), (0.1, ("embeddings",)), (0.5, ("embeddings", "layer.0")), (1, [""])],
)
def test_the_lower_part_is_frozen(bert, frozen, fixed):
    encoder, _ = set_up(Transformer(bert, frozen=frozen))
    for name, parameter in encoder.named_parameters():
        assert parameter.requires_grad != any(part in name for part in fixed), name


@pytest.mark.parametrize(("family", "sizes"), [("albert", {"embedding_size": 8}), ("xlm", {})])
def test_a_share_of_shared_or_scattered_layers_is_refused(family, sizes, tmp_path):
    folder = text_model(tmp_path, family, **sizes)
    with pytest.raises(dakit.UserError, match="0 or 1"):
        set_up(Transformer(folder, frozen=0.5))
    assert_close(features(Transformer(folder, frozen=1)), features(Transformer(folder)))


def test_squeezebert_runs_without_its_pooler(tmp_path):
    assert features(Transformer(text_model(tmp_path, "squeezebert", embedding_size=16))).any()


def test_an_encoder_decoder_is_refused(tmp_path):
    sizes = {"decoder_layers": 1, "decoder_attention_heads": 2}
    with pytest.raises(dakit.UserError, match="not a BERT-like"):
        set_up(Transformer(text_model(tmp_path, "bart", **sizes)))


def test_frozen_features_are_computed_once_across_copies_and_runs(bert, computed, cache):
    encoder, pieces = set_up(Transformer(bert, frozen=1))
    first = encoder.train()(pieces(ENGLISH)).features
    assert deepcopy(encoder)(pieces(ENGLISH)).features.equal(first)
    assert features(Transformer(bert, frozen=1)).equal(first)
    assert computed == [len(set(TEXTS))]
    (file,) = cache.rglob("*.sqlite")
    assert b"soup" not in file.read_bytes()
    assert first[0].numpy().tobytes() not in pickle.dumps(encoder)


@pytest.mark.parametrize("change", [{"pooling": "cls"}, {"prefix": "query: "}, {"max_tokens": 3}])
def test_other_settings_get_other_features(bert, change):
    first = features(Transformer(bert, frozen=1))
    changed = features(Transformer(bert, frozen=1, **change))
    assert not changed.allclose(first)
    assert_close(changed, features(Transformer(bert, **change)), atol=1e-5, rtol=1e-5)


def test_other_weights_or_another_aspect_get_other_features(tmp_path):
    first = features(Transformer(text_model(tmp_path / "m"), frozen=1))
    encoder, pieces = set_up(Transformer(text_model(tmp_path / "m", seed=1), frozen=1))
    assert not encoder(pieces(ENGLISH)).features.allclose(first)
    one, other = (encoder(pieces(aspects("soup , soup", span))) for span in ((0, 4), (7, 11)))
    assert not one.features.allclose(other.features)


def test_changed_normalisation_layers_are_not_served_from_the_cache(bert):
    encoder, pieces = set_up(Transformer(bert, frozen=1))
    first, norm = encoder(pieces(ENGLISH)).features, encoder.model.embeddings.LayerNorm
    norm.bias.add_(1)
    assert not encoder(pieces(ENGLISH)).features.allclose(first)
    norm.requires_grad_(True)
    assert encoder(pieces(ENGLISH)).features.requires_grad


def test_an_opened_run_gives_the_same_features_once_and_none_to_the_disk(bert, cache, computed):
    encoder, pieces = set_up(Transformer(bert, frozen=1, prefix="query: ", pooling="max"))
    opened, restored = reopened(encoder, pieces, Transformer("gone", frozen=1))
    found = opened(restored(ENGLISH)).features
    assert not cache.exists()
    assert encoder(pieces(ENGLISH)).features.equal(found)
    assert opened(restored(ENGLISH)).features.equal(found)
    assert len(computed) == 2
    assert bert not in pieces.state()["config"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("family", ["bert", "mpnet"])
def test_a_frozen_row_has_the_same_bits_in_any_batch(family, dtype, tmp_path):
    folder = text_model(tmp_path / "m", family, hidden_size=128, intermediate_size=256)
    encoder, pieces = reopened(*set_up(Transformer(folder)), Transformer(frozen=1))
    encoder.feature_cache = None
    random = np.random.default_rng(0)
    batch = pieces(documents(*(" ".join(random.choice(WORDS, n)) for n in [5, 5, 17, 120] * 4)))
    with products_in(dtype):
        together = encoder(batch).features
        for rows in ([0], [3], [9, 2, 7]):
            assert encoder(batch.take(np.array(rows))).features.equal(together[rows])


def test_later_epochs_run_only_the_upper_layers(bert, computed, cache):
    encoder, pieces = set_up(Transformer(bert, frozen=0.5))
    batch = pieces(ENGLISH)
    first = encoder(batch).features
    assert_close(encoder(batch.take(np.array([2, 0]))).features, first[[2, 0]])
    encoder.train()(batch).features.sum().backward()
    assert computed == [len(set(TEXTS))]
    assert encoder.model.encoder.layer[1].output.dense.weight.grad.any()
    assert not cache.exists()


def test_noise_passes_through_frozen_layers(bert):
    encoder, pieces = set_up(Transformer(bert, frozen=0.5))
    batch = pieces(ENGLISH)
    noise = torch.zeros(batch.layout.total, encoder.input_width, requires_grad=True)
    encoder(
        replace(batch, tokens=batch.tokens | {"noise": noise})
    ).features.square().sum().backward()
    assert noise.grad.any()


@pytest.mark.parametrize(
    ("file", "content", "prefix", "pooling"),
    [
        ("README.md", 'Use "query: " prefix if you want to use embeddings as features', 1, "mean"),
        (
            "config_sentence_transformers.json",
            {"prompts": {"Classification": "query: "}},
            1,
            "mean",
        ),
        ("config_sentence_transformers.json", {"prompts": {"query": "query: "}}, 0, "mean"),
        ("1_Pooling/config.json", {"pooling_mode_cls_token": True}, 0, "cls"),
        ("1_Pooling/config.json", {"pooling_mode": "max"}, 0, "max"),
    ],
)
def test_the_card_gives_the_prefix_and_pooling(tmp_path, file, content, prefix, pooling):
    path = Path(text_model(tmp_path), file)
    path.parent.mkdir(exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    encoder, pieces = set_up(Transformer(str(tmp_path)))
    assert spelt(pieces, pieces(documents("bad"))) == f"[CLS] {'query : ' * prefix}bad [SEP]"
    assert encoder.pooling == pooling
    assert len(pieces.decisions()) == (prefix or pooling != "mean")
    pieces.load_state({name: pieces.state()[name] for name in ("tokenizer", "config")})
    assert (spelt(pieces, pieces(documents("bad"))), pieces.pooling) == ("[CLS] bad [SEP]", "mean")


def test_a_prefix_leaves_the_aspect_marked(bert):
    _, pieces = set_up(Transformer(bert, prefix="query: "))
    batch = pieces(aspects("a b c", (2, 3)))
    assert spelt(pieces, batch) == "[CLS] query : a b c [SEP] b [SEP]"
    assert batch.tokens["aspect"].nonzero().tolist() == [[4]]


@pytest.mark.parametrize("target", [GERMAN, documents("汤很好", "面包不好")])
def test_a_model_that_cannot_read_the_texts_is_refused_or_replaced(tmp_path, target):
    bert = text_model(tmp_path / "english", words=[*WORDS, *(f"w{n}" for n in range(1000))])
    with pytest.raises(dakit.UserError, match=r"(?s)100% of the target's.*multilingual-MiniLM"):
        set_up(Transformer(bert), ENGLISH, target)
    _, pieces = set_up(Transformer(bert, max_unreadable=1), ENGLISH, target)
    assert "cannot read 100%" in pieces.decisions()[0]
    words = [*WORDS, *" ".join(GERMAN.texts).split(), *"汤很好面包不"]
    other = text_model(tmp_path, words=words, hidden_size=8)
    encoder, pieces = set_up(Transformer(bert, multilingual=other), ENGLISH, target)
    assert (encoder.width, f"so {other} is used" in pieces.decisions()[0]) == (8, True)
    assert reopened(encoder, pieces, Transformer(bert))[0].width == 8
    assert set_up(Transformer(bert, multilingual=other))[0].width == 16
    assert len(encoder.identity()) == 2
    source_only = Transformer(bert, multilingual=other).preprocessor()
    source_only.fit(dakit.Corpus([ENGLISH], [ENGLISH, target]))
    assert source_only.name == other


def test_a_vocabulary_of_letters_may_spell_out_every_word(bert):
    assert set_up(Transformer(bert), GERMAN)[1].decisions() == []


def test_a_perturbation_masks_only_the_text_around_the_aspect(bert):
    encoder, pieces = set_up(AspectAttention(Transformer(bert, prefix="query: ", mask_rate=0.999)))
    torch.manual_seed(0)
    masked = encoder.perturb(pieces(aspects("a b c", (2, 3))))
    assert spelt(pieces, masked) == "[CLS] query : [MASK] b [MASK] [SEP] b [SEP]"


def test_perturbed_rows_do_not_fill_the_cache(bert, cache):
    encoder, pieces = set_up(Bottleneck(Transformer(bert, frozen=1)))
    encoder(encoder.perturb(pieces(ENGLISH)))
    assert not cache.exists()


def test_a_check_names_the_models_that_it_does_not_load():
    skipped = []
    encoder = Bottleneck(Transformer("no/model", multilingual="no/other")).for_check(skipped)
    assert features(encoder.for_check(skipped)).shape == (len(TEXTS), 256)
    assert skipped == ["the model no/model", "the model no/other"]


def test_a_bottleneck_trains_over_frozen_features_and_takes_noise(bert):
    encoder, pieces = set_up(Bottleneck(Transformer(bert, frozen=1), width=5))
    batch = pieces(ENGLISH)
    noise = torch.zeros(batch.layout.total, encoder.input_width, requires_grad=True)
    encoder.train()(
        replace(batch, tokens=batch.tokens | {"noise": noise})
    ).features.sum().backward()
    moved = {name.split(".")[0] for name, p in encoder.named_parameters() if p.grad is not None}
    assert (moved, bool(noise.grad.any())) == ({"norm", "linear"}, True)
    assert encoder(batch.part(slice(1))).features.shape == (1, 5)


def test_a_bottleneck_learns_its_input_width_from_rows_or_saved_weights(bert):
    def build():
        return Bottleneck(AspectAttention(Transformer(bert)))

    encoder, pieces = set_up(build())
    batch = pieces(aspects("good soup", (5, 9)))
    expected = encoder(batch).features
    assert reopened(encoder, pieces, build())[0](batch).features.equal(expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "prefix"), [("intfloat/e5-small-v2", "query: "), ("FacebookAI/roberta-base", "")]
)
def test_real_models_give_the_states_that_transformers_gives(model, prefix):
    from transformers import AutoModel, AutoTokenizer

    text = "Soup was cold, " + "and more soup " * 60
    rows = aspects(text, (0, 4))
    encoder, pieces = set_up(Transformer(model, frozen=0.5), rows)
    inputs = AutoTokenizer.from_pretrained(model)(prefix + text, "Soup", return_tensors="pt")
    expected = AutoModel.from_pretrained(model)(**inputs).last_hidden_state[0]
    assert_close(encoder(pieces(rows)).tokens["states"], expected, atol=1e-3, rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "readable"),
    [
        ("Hepatic steatosis was associated with insulin resistance and transaminases.", True),
        ("WORST PHONE EVER, see http://t.co/xQz9kq 👎", True),
        ("Die Suppe war kalt und der Kellner hat uns lange warten lassen.", False),
        ("La comida estaba muy buena pero el servicio fue lento.", False),
        ("汤是凉的 服务也很慢", False),
    ],
)
def test_the_default_model_gives_way_to_a_multilingual_one_only_for_other_languages(text, readable):
    other = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    _, pieces = set_up(Transformer(multilingual=other), documents(text))
    assert (pieces.name != other) == readable
    closing = pieces(documents("a </s> [SEP] b")).tokens["piece"] == pieces.closing[0]
    assert closing.sum() == 1


def test_unfreezing_trains_the_upper_layers_from_a_fitted_head(bert, tmp_path):
    def run(name, stages):
        encoder = f"encoder: {{type: transformer, model: '{bert}', frozen: 1}}"
        job(tiny(f"{encoder}\nstages: {stages}", "documents")).run(tmp_path / name)
        return weights(tmp_path / name)

    direct = run("direct", "[centre, logistic]")
    tuned = run("tuned", "[centre, logistic, unfreeze, {train: {epochs: 1}}]")
    changed = {name for name in direct if not direct[name].equal(tuned[name])}
    assert any("layer.1" in name for name in changed)
    assert all("layer.1" in name or "heads" in name for name in changed)
    with pytest.raises(dakit.UserError, match="needs a pretrained encoder"):
        job(tiny("stages: [logistic, unfreeze, {}]")).run(tmp_path / "words")
