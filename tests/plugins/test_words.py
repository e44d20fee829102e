import gzip
import pickle
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import dakit
from dakit.data.synthetic import synthetic_domain
from dakit_plugins.words import hub
from dakit_plugins.words.aspects.wrappers import AspectAttention
from dakit_plugins.words.bilstm import BiLstm
from dakit_plugins.words.han import HierarchicalAttention, hierarchy
from dakit_plugins.words.tokens import Limits, tokenise
from dakit_plugins.words.vector_files import FileVectors
from dakit_plugins.words.vectors import RandomVectors, Word2Vec
from dakit_plugins.words.vocabulary import Vocabulary
from tests.stand_ins import aspects, documents, text_model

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
    assert tokens(documents(text))[0] == expected.split()


@given(st.text(min_size=1).filter(str.strip))
def test_any_text_gets_a_token_and_any_span_marks_one(text):
    assert tokenise(documents(text, text), Limits(5, 2)).lengths.min() >= 1
    span = (len(text) - len(text.lstrip()),) * 2
    assert tokens(aspects(text, span))[1]["aspect"].any()


def test_sentences_are_split_and_cut_to_their_limits():
    rows = documents("One two three four. Five?! Six\nSeven", "Mr. Li paid 3.5")
    vocabulary = Vocabulary(RandomVectors(), Limits(tokens=3, sentences=3))
    vocabulary.fit(dakit.Corpus([rows]))
    words, sentences = hierarchy(vocabulary(rows))
    assert tokens(rows, vocabulary.limits)[0] == "one two three five ? ! six mr. li paid".split()  # noqa: SIM905
    assert (words.lengths.tolist(), sentences.lengths.tolist()) == ([3, 3, 1, 3], [3, 1])


def test_a_long_text_is_cut_to_a_window_around_its_aspect():
    text = " ".join("abcdefghijklmnopqrst")
    spans = ((20, 21), (24, 27))
    rows = aspects(text, spans[1], spans[0])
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
    whole = tokenise(documents(*texts), Limits(3))
    monkeypatch.setattr(tokens, "_ROWS_AT_ONCE", 2)
    np.testing.assert_equal(vars(tokenise(documents(*texts), Limits(3))), vars(whole))


VECTORS = {"the": [0.5, -1.0], "c\rd": [2.0, 3.0], "é": [0.1, 1.0000012]}
AS_TEXT = "3 2\n" + "".join(f"{word} {x} {y}\n" for word, (x, y) in VECTORS.items())
AS_BINARY = b"3 2\n" + b"".join(
    f"{word} ".encode() + np.array(values, "<f4").tobytes() + b"\n"
    for word, values in VECTORS.items()
)


@pytest.mark.parametrize("name", ["v.bin.txt", "v.bin", "v.gz", "v.zip", "v.zip#b"])
@pytest.mark.parametrize("content", [AS_TEXT.encode(), AS_BINARY], ids=["text", "binary"])
def test_the_content_of_a_vector_file_tells_its_format(tmp_path, name, content):
    (tmp_path / name).write_bytes(gzip.compress(content) if name == "v.gz" else content)
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        for member in "ab" if "#" in name else "b":
            archive.writestr(member, content * (member == "b"))
    words, vectors = FileVectors(str(tmp_path / name)).lookup(["the"], NOTHING)
    assert words == list(VECTORS)
    np.testing.assert_array_equal(vectors, np.float32(list(VECTORS.values())))


def test_a_vector_file_that_is_cut_missing_or_ambiguous(tmp_path):
    (tmp_path / "cut").write_bytes(AS_BINARY[:-5])
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        for member in ("50d", "100d"):
            archive.writestr(member, AS_TEXT)
    for name, cause in {"cut": "word 3 of 3", "gone": "no file", "v.zip": "#NAME.*100d"}.items():
        with pytest.raises(dakit.UserError, match=cause):
            FileVectors(str(tmp_path / name)).lookup(["the"], NOTHING)


def test_a_fasttext_model_is_read(tmp_path):
    from gensim.models import fasttext

    model = fasttext.FastText([["good", "soup"]], vector_size=4, min_count=1, bucket=9, workers=1)
    fasttext.save_facebook_model(model, str(tmp_path / "m.bin"))
    words, vectors = FileVectors(str(tmp_path / "m.bin")).lookup(["soup"], NOTHING)
    np.testing.assert_allclose(vectors, model.wv[words], atol=1e-6)


def test_an_edited_vector_file_changes_its_encoder_s_identity(tmp_path):
    encoder, seen = AspectAttention(BiLstm(vectors=FileVectors(str(tmp_path / "v")))), []
    for content in ("a 1", "a 2", "a 1"):
        (tmp_path / "v").write_text(content)
        seen.append(encoder.identity())
    assert seen[0] == seen[2] != seen[1]


def test_word2vec_without_gensim_names_another_way(monkeypatch):
    monkeypatch.setattr("dakit_plugins.words.vectors.find_spec", lambda name: None)
    with pytest.raises(dakit.UserError, match=r"encoder\.vectors=hub"):
        Word2Vec(3).lookup([], dakit.Corpus([documents("never learnt")]))


def test_a_fitted_vocabulary_does_not_keep_the_order_of_the_rows():
    saved = []
    for text, other in (("ann owes bob money", "x y"), ("money bob owes ann", "y x")):
        vocabulary, rows = Vocabulary(RandomVectors(), Limits(9)), documents(text)
        vocabulary.fit(dakit.Corpus([rows], [documents(other)]))
        saved.append(vocabulary.state()["words"])
        assert b"Tokenised" not in pickle.dumps(vocabulary)
    assert saved[0] == saved[1]


def test_hub_vectors_refuse_a_script_that_the_model_does_not_know(tmp_path):
    model, corpus = (
        text_model(tmp_path),
        dakit.Corpus([documents("die suppe"), documents("汤很好")]),
    )
    with pytest.raises(dakit.UserError, match="100% of the target"):
        hub.HubVectors(model, 4).lookup(["a"], corpus)
    assert "soup" in hub.HubVectors(model, 4, max_unreadable=1).lookup(["a"], corpus).words


def test_common_words_are_found_however_a_vocabulary_marks_them():
    from tokenizers import SentencePieceUnigramTokenizer
    from transformers import RobertaTokenizer

    unigram = SentencePieceUnigramTokenizer([(p, -1.0) for p in ("▁", "▁ok", "▁Ok", "ly", *"okly")])
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "Ġ", "ok", "Ġok", "ly", *"okly"]
    merges = [("o", "k"), ("Ġ", "ok"), ("l", "y")]
    bytewise = RobertaTokenizer(vocab={p: n for n, p in enumerate(pieces)}, merges=merges)
    for tokenizer in (unigram._tokenizer, bytewise.backend_tokenizer):
        assert [word for word in hub._whole_words(tokenizer) if len(word) > 1] == ["ok"]


def set_up(encoder, rows):
    vocabulary = encoder.preprocessor()
    vocabulary.fit(dakit.Corpus([rows]))
    encoder.setup(vocabulary)
    return vocabulary(rows)


def test_dropout_treats_each_token_of_a_word_alone_as_on_any_other_device():
    encoder = HierarchicalAttention(4, vectors=RandomVectors(), dropout=0.5)
    vectors, places = encoder.embed_distinct(set_up(encoder, documents("soup soup")))
    assert places is None
    assert not vectors[0].equal(vectors[1])


def test_a_perturbation_masks_words_but_not_the_aspect():
    encoder = AspectAttention(BiLstm(4, vectors=RandomVectors(), mask_rate=0.999))
    batch = set_up(encoder, aspects("a b c", (2, 3)))
    torch.manual_seed(0)
    assert encoder.perturb(batch).tokens["word"].tolist() == [0, 2, 0]
    assert batch.tokens["word"].tolist() == [1, 2, 3]
