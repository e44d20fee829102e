import gzip

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import dakit
from dakit.data.synthetic import synthetic_domain
from dakit_plugins.words import hub
from dakit_plugins.words.han import hierarchy
from dakit_plugins.words.tokens import Limits, tokenise
from dakit_plugins.words.vector_files import FileVectors
from dakit_plugins.words.vectors import RandomVectors, Word2Vec
from dakit_plugins.words.vocabulary import Vocabulary

NOTHING = dakit.Corpus([])


def tokens(rows, limits=None):
    tokenised = tokenise(rows, limits or Limits(100))
    return [tokenised.words[n] for n in tokenised.numbers], tokenised.marks


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It's NOT bad, isn\u2019t it?", "it 's not bad , is n't it ?"),
        ("Dr. Who paid $4.50... &quot;ok&quot;", 'dr. who paid $ 4.50 ... " ok "'),
        ("cafe\u0301\xa0crème", "café crème"),
        ("wifi很好 हिन्दी", "wifi 很 好 हिन्दी"),
        ("ok👍🏽👍", "ok 👍🏽 👍"),
    ],
)
def test_tokens(text, expected):
    assert tokens(dakit.Rows((text,)))[0] == expected.split()


@given(st.text(min_size=1).filter(str.strip))
def test_any_text_gets_a_token_and_any_span_marks_one(text):
    assert tokenise(dakit.Rows((text, text)), Limits(5, 2)).lengths.min() >= 1
    span = (len(text) - len(text.lstrip()),) * 2
    assert tokens(dakit.Rows((text,), (span,), ((span,),)))[1]["aspect"].any()


def test_sentences_are_split_and_cut_to_their_limits():
    rows = dakit.Rows(("One two three four. Five?! Six\nSeven", "Mr. Li paid 3.5"))
    vocabulary = Vocabulary(RandomVectors(), Limits(tokens=3, sentences=3))
    vocabulary.fit(dakit.Corpus([rows]))
    words, sentences = hierarchy(vocabulary(rows))
    assert tokens(rows, vocabulary.limits)[0] == "one two three five ? ! six mr. li paid".split()  # noqa: SIM905
    assert (words.lengths.tolist(), sentences.lengths.tolist()) == ([3, 3, 1, 3], [3, 1])


def test_a_long_text_is_cut_to_a_window_around_its_aspect():
    text = " ".join("abcdefghijklmnopqrst")
    spans = ((20, 21), (24, 27))
    rows = dakit.Rows((text,), spans[1:], (spans,))
    words, marks = tokens(rows, Limits(8))
    assert "".join(words) == "jklmnopq"
    assert marks["distance"].tolist() == [-3, -2, -1, 0, 0, 1, 2, 3]
    assert marks["tag"].tolist() == [0, 1, 0, 1, 2, 0, 0, 0]
    with pytest.raises(dakit.UserError, match="'m n' has 2 tokens"):
        tokens(rows, Limits(1))


@pytest.mark.parametrize("header", ["", "4 2\r\n"])
def test_a_vector_file_with_a_word_that_holds_spaces(tmp_path, header):
    content = header + ". 1 2 \r\n. . . 3 4\r\ngood 5 6\r\n\r\nGood 7 8\r\n"
    (tmp_path / "v.txt.gz").write_bytes(gzip.compress(content.encode("utf-8-sig")))
    words, vectors = FileVectors(str(tmp_path / "v.txt.gz")).lookup([".", "new"], NOTHING)
    assert dict(zip(words, vectors.tolist(), strict=True)) == {
        ".": [1, 2],
        ". . .": [3, 4],
        "good": [5, 6],
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [("a 1 2\nb 1", "line 2"), ("a x y", "not a file of word"), ("z 1", "any word")],
)
def test_a_bad_vector_file(tmp_path, content, cause):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(dakit.UserError, match=cause):
        FileVectors(str(tmp_path / "v.txt")).lookup(["a"], NOTHING)


@pytest.mark.parametrize("name", ["test_glove.txt", "lee_fasttext.vec", "euclidean_vectors.bin"])
def test_real_vector_files_read_as_gensim_reads_them(public_data, name):
    from gensim.models import KeyedVectors

    path = str(public_data / "formats" / name)
    theirs = KeyedVectors.load_word2vec_format(
        path, binary="bin" in name, no_header="glove" in name
    )
    words, vectors = FileVectors(path, common=0).lookup(["the", "and"], NOTHING)
    np.testing.assert_array_equal(vectors, theirs[words])


def test_word2vec_learns_from_the_training_texts_alone_and_is_cached(monkeypatch):
    source, target = (synthetic_domain(role, "documents").rows for role in ("source", "target"))
    first = Word2Vec(8).lookup([], dakit.Corpus([source], [target]))
    assert ("soup" in first.words, "screen" in first.words) == (True, False)
    assert "screen" in Word2Vec(8).lookup([], dakit.Corpus([source], background=[target])).words
    monkeypatch.delattr(Word2Vec, "_learn")
    np.testing.assert_array_equal(
        Word2Vec(8).lookup([], dakit.Corpus([source])).vectors, first.vectors
    )


def test_hub_vectors_come_from_a_folder_once_and_compose_pieces(tmp_path, monkeypatch):
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "good", "bad", "##ly"]
    BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)}).save_pretrained(tmp_path)
    torch.manual_seed(0)
    BertModel(
        BertConfig(vocab_size=9, hidden_size=12, num_hidden_layers=1, intermediate_size=8)
    ).save_pretrained(tmp_path)
    words, vectors = hub.HubVectors(str(tmp_path), 4).lookup(["goodly", "badly"], NOTHING)
    found = dict(zip(words, vectors, strict=True))
    np.testing.assert_allclose(
        found["goodly"] - found["badly"], (found["good"] - found["bad"]) / 2, atol=1e-5
    )
    with pytest.raises(dakit.UserError, match="Could not load"):
        hub.HubVectors(str(tmp_path.parent)).lookup(["a"], NOTHING)
    monkeypatch.delattr(hub, "load_text_model")
    assert hub.HubVectors(str(tmp_path), 2).lookup(["good"], NOTHING).vectors.shape[1] == 2


def test_blocks_of_rows_tokenise_as_the_whole_does(monkeypatch):
    from dakit_plugins.words import tokens

    texts = ("Good soup. Bad bread", "bad  WINE,\ngood", "soup", "&#32;", "new words. Soup")
    whole = tokenise(dakit.Rows(texts), Limits(3))
    monkeypatch.setattr(tokens, "_ROWS_AT_ONCE", 2)
    np.testing.assert_equal(vars(tokenise(dakit.Rows(texts), Limits(3))), vars(whole))
