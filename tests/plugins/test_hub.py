"""Loading pretrained models, and the caches. The hub is a folder or a mock."""

import logging
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

import dakit
from dakit.hub import Checkpoint, checkpoint, load_text_model, load_tokenizer
from dakit.utils.cache import RowCache
from dakit_plugins.pretrained.encoder import Transformer
from dakit_plugins.pseudo_labels.entailment import Entailment
from dakit_plugins.pseudo_labels.zero_shot import ZeroShot
from dakit_plugins.words.aspects.wrappers import AspectAttention
from dakit_plugins.words.bilstm import BiLstm
from tests.stand_ins import documents, text_model

FIRST, SECOND = "1" * 40, "2" * 40


def forget_revisions():
    checkpoint._pinned_snapshot.cache_clear()
    checkpoint._download.cache_clear()


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*_):
        pytest.fail("a connection was attempted")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    forget_revisions()
    yield
    forget_revisions()


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """Offline, with two commits of acme/bert in the local cache. `main` is the first."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repository = tmp_path / "models--acme--bert"
    for seed, commit in enumerate((FIRST, SECOND)):
        text_model(repository / "snapshots" / commit, seed=seed)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(FIRST)
    return repository


def load(name, loader="AutoModel", revision=None):
    source = Checkpoint(str(name), revision)
    return load_text_model(source, load_tokenizer(source), loader)


def table(model):
    return model.get_input_embeddings().weight


def test_the_commit_that_is_recorded_is_the_one_that_loads_even_if_main_moves(hub_cache):
    assert Checkpoint("acme/bert").identity() == {"model acme/bert": FIRST}
    (hub_cache / "refs" / "main").write_text(SECOND)
    assert table(load("acme/bert")).equal(table(load(hub_cache / "snapshots" / FIRST)))
    forget_revisions()
    assert Checkpoint("acme/bert").version() == SECOND
    assert table(load("acme/bert")).equal(table(load(hub_cache / "snapshots" / SECOND)))
    assert not table(load("acme/bert", revision=FIRST)).equal(table(load("acme/bert")))


def test_every_part_that_loads_a_model_gives_its_commit(hub_cache):
    shutil.copytree(hub_cache, hub_cache.with_name("models--intfloat--e5-small-v2"))
    assert AspectAttention(BiLstm()).identity() == {"model intfloat/e5-small-v2": FIRST}
    for part in (Transformer, ZeroShot):
        assert part("acme/bert", revision=SECOND).identity() == {"model acme/bert": SECOND}


def test_a_missing_model_is_refused_when_it_is_loaded(hub_cache):
    assert Checkpoint("acme/other").identity() == {"model acme/other": "not found"}
    with pytest.raises(dakit.UserError, match=r"(?s)acme/other.*Check its name"):
        load("acme/other")


def test_a_folder_is_known_by_its_content(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    text_model(tmp_path / "m")
    first = Checkpoint("~/m").version()
    assert Checkpoint(text_model(tmp_path / "copy")).version() == first
    assert Checkpoint(text_model(tmp_path / "m", seed=1)).version() != first
    with pytest.raises(dakit.UserError, match="no `revision`"):
        load("~/m", revision="main")


def test_a_model_with_only_pickled_weights_is_refused_and_reported_nowhere(tmp_path, monkeypatch):
    folder = Path(text_model(tmp_path / FIRST))
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: folder / "config.json")
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: folder)
    with pytest.raises(dakit.UserError, match="pickled weights"):
        load("acme/private")


def without_tokenizer(folder):
    for file in folder.glob("tokenizer*"):
        file.unlink()


def with_another_prefix(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({f"x.{name}": w.clone() for name, w in weights.items()}, folder / "other")
    (folder / "other").replace(folder / "model.safetensors")


def with_other_shapes(folder):
    text_model(folder / "wide", intermediate_size=40)
    shutil.copy(folder / "wide" / "model.safetensors", folder)


def with_another_tokenizer(folder):
    text_model(folder / "large", words=[f"w{n}" for n in range(99)])
    shutil.copy(folder / "large" / "tokenizer.json", folder)


def with_a_pointer(folder):
    (folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")


def with_a_python_tokenizer(folder):
    without_tokenizer(folder)
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "ByT5Tokenizer"}')


def with_a_tokenizer_that_needs_a_package(folder):
    without_tokenizer(folder)
    (folder / "vocab.txt").write_text("[UNK]\na\n")
    settings = '{"tokenizer_class": "BertJapaneseTokenizer", "word_tokenizer_type": "mecab"}'
    (folder / "tokenizer_config.json").write_text(settings)


@pytest.mark.parametrize(
    ("family", "spoil", "cause"),
    [
        ("bert", without_tokenizer, "no tokenizer files"),
        ("roberta", without_tokenizer, "no tokenizer files"),
        ("xlm-roberta", without_tokenizer, "no tokenizer files"),
        ("bert", with_another_prefix, "would be random"),
        ("bert", with_other_shapes, "would be random"),
        ("bert", with_another_tokenizer, "belongs to its model"),
        ("bert", with_a_pointer, "git-LFS"),
        ("bert", with_a_python_tokenizer, "Python code"),
        ("bert", with_a_tokenizer_that_needs_a_package, "fugashi|Python code"),
    ],
)
def test_a_model_that_would_not_load_properly_is_refused(tmp_path, family, spoil, cause):
    spoil(Path(text_model(tmp_path, family)))
    with pytest.raises(dakit.UserError, match=cause):
        load(tmp_path)


def test_a_missing_pooler_is_fine_but_a_missing_classifier_is_not(tmp_path):
    assert load(text_model(tmp_path, loader="AutoModelForMaskedLM")).config.model_type == "bert"
    with pytest.raises(dakit.UserError, match="would be random"):
        load(tmp_path, "AutoModelForSequenceClassification")


@pytest.mark.parametrize("family", ["convbert", "mobilebert", "fnet", "nystromformer"])
def test_a_family_that_sees_its_padding_is_refused(tmp_path, family):
    sizes = {"embedding_size": 16, "intra_bottleneck_size": 16, "true_hidden_size": 16}
    with pytest.raises(dakit.UserError, match="padding reaches"):
        load(text_model(tmp_path, family, **sizes))


def test_a_model_that_needs_more_than_a_text_is_refused(tmp_path):
    with pytest.raises(dakit.UserError, match="needs more than a text"):
        load(text_model(tmp_path, "t5", d_ff=8))


def test_loading_is_quiet_and_leaves_logging_and_the_generator_alone(tmp_path, capfd):
    from transformers.utils import logging as theirs

    text_model(tmp_path, loader="AutoModelForMaskedLM")
    capfd.readouterr()
    before = (
        theirs.get_verbosity(),
        theirs.is_progress_bar_enabled(),
        torch.get_rng_state().tolist(),
    )
    load(tmp_path)
    after = theirs.get_verbosity(), theirs.is_progress_bar_enabled(), torch.get_rng_state().tolist()
    assert (before[0], after, capfd.readouterr().err) == (logging.WARNING, before, "")


def test_a_unigram_tokenizer_takes_special_tokens_as_text(tmp_path):
    from transformers import XLMRobertaTokenizer

    text_model(tmp_path, "xlm-roberta")
    special = [(piece, 0.0) for piece in ("<s>", "<pad>", "</s>", "<unk>", "<mask>")]
    letters = [(piece, -5.0) for piece in "▁</>spad"]
    XLMRobertaTokenizer(vocab=special + letters).save_pretrained(tmp_path)
    tokenizer = load_tokenizer(Checkpoint(str(tmp_path)))
    ids = tokenizer("a </s> a<pad>", add_special_tokens=False, split_special_tokens=True).input_ids
    assert min(ids) >= len(special)


def test_an_entailment_model_with_few_positions_reads_a_long_text(tmp_path):
    loader = "AutoModelForSequenceClassification"
    model = Checkpoint(text_model(tmp_path, loader=loader, max_position_embeddings=24))
    judge = Entailment(model, "{label}", ("good", "bad"), torch.device("cpu"))
    assert judge.scores(documents("soup " * 99)).shape == (1, 4)


DAMAGES = {
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "overwritten": lambda content: b"x" * len(content),
    "changed": lambda content: content.replace(b"\7" * 8, b"\6" * 8),
    "renamed": lambda content: content.replace(b"result BLOB", b"\xffesult BLOB"),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_cache_file_is_computed_again(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("DAKIT_CACHE", str(tmp_path))
    values, calls = b"\7" * 9000, []

    def ask():
        def compute(_=None):
            calls.append(1)
            return {"values": np.frombuffer(values, np.uint8)}

        arrays = dakit.cached_arrays("arrays", "key", compute)
        rows = RowCache(0, tmp_path / "rows").results(
            [b"a"], lambda _: [compute()["values"].tobytes()]
        )
        return [arrays["values"].tobytes(), *rows]

    ask()
    for file in [tmp_path / "rows", *tmp_path.rglob("*.arrays")]:
        file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert ask() == [values, values]
    calls.clear()
    assert (ask(), calls) == ([values, values], [])


def test_memory_holds_no_more_than_its_capacity():
    cache, asked = RowCache(capacity=8), []

    def compute(rows):
        asked.append(len(rows))
        return [b"four"] * len(rows)

    for _ in range(2):
        assert cache.results([b"a", b"b", b"c", b"a"], compute) == [b"four"] * 4
    assert asked == [3, 1]


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert RowCache(0, tmp_path / "file" / "rows").results([b"a"], lambda _: [b"b"]) == [b"b"]


def test_several_writers_share_one_file(tmp_path):
    rows = [b"%d" % number for number in range(60)]

    def work(start):
        cache = RowCache(0, tmp_path / "rows")
        return [cache.results([r], lambda _, r=r: [r * 2])[0] for r in rows[start:] + rows[:start]]

    with ThreadPoolExecutor(4) as pool:
        assert all(set(found) == {r * 2 for r in rows} for found in pool.map(work, (0, 9, 30, 45)))
    assert RowCache(0, tmp_path / "rows").results(rows, pytest.fail) == [r * 2 for r in rows]
