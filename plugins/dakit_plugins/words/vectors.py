"""Word vectors from the run's own texts, or at random."""

import logging
import zlib
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

import dakit
from dakit_plugins.words.tokens import Limits, tokenise_texts

log = logging.getLogger(__name__)


def pack_words(words: Sequence[str]) -> NDArray[np.uint8]:
    """For the cache. An array of strings would give every word the room of the longest."""
    return np.frombuffer("\n".join(words).encode(), dtype=np.uint8)


def unpack_words(packed: NDArray[np.uint8]) -> list[str]:
    return packed.tobytes().decode().split("\n")


class RandomVectors(dakit.Vectors):
    """A fixed random vector for each word. Needs no download; use it with `tune_vectors`."""

    def __init__(self, width: PositiveInt = 50) -> None:
        self.width = width

    def lookup(self, words: Sequence[str], corpus: dakit.Corpus) -> dakit.Lexicon:
        generators = (np.random.default_rng(zlib.crc32(word.encode())) for word in words)
        vectors = [random.normal(0, 0.3, self.width) for random in generators]
        return dakit.Lexicon(words, np.array(vectors, dtype=np.float32))


class SlowVectors(dakit.Vectors):
    """Vectors that take a download or a while to get. A check uses random ones."""

    origin: str

    def for_check(self, skipped: list[str]) -> Any:
        skipped.append(self.origin)
        return RandomVectors(16)


def require_gensim(purpose: str, alternative: str) -> None:
    if find_spec("gensim") is None:
        raise dakit.UserError(
            f"{purpose} needs gensim, which dakit installs only where it has a wheel, up to Python "
            f'3.13.\nBuild it with: pip install "dakit-toolkit[gensim]"; or {alternative}.'
        )


class Word2Vec(SlowVectors):
    """Skip-gram vectors (Mikolov et al. 2013) learnt from the training texts, or `data.corpus`."""

    origin = "the word2vec vectors"

    def __init__(
        self,
        width: PositiveInt = 200,
        epochs: PositiveInt = 5,
        window: PositiveInt = 5,
        min_count: PositiveInt = 3,
    ) -> None:
        self.settings = {
            "vector_size": width,
            "epochs": epochs,
            "window": window,
            "min_count": min_count,
        }

    def lookup(self, words: Sequence[str], corpus: dakit.Corpus) -> dakit.Lexicon:
        texts = corpus.background or corpus.training
        key = [self.settings, [rows.fingerprint for rows in texts]]
        arrays = dakit.cached_arrays("word2vec-1", key, lambda: self._learn(texts))
        return dakit.Lexicon(unpack_words(arrays["words"]), arrays["vectors"])

    def _learn(self, corpus: Sequence[dakit.Rows]) -> dict[str, Any]:
        require_gensim("word2vec", "set encoder.vectors=hub")
        from gensim.models import word2vec

        documents = []
        for rows in corpus:
            distinct = list(dict.fromkeys(rows.texts))
            tokenised = tokenise_texts(distinct, Limits(word2vec.MAX_WORDS_IN_BATCH))
            tokens = np.array(tokenised.words, dtype=object)[tokenised.numbers]
            documents += [
                part.tolist() for part in np.split(tokens, tokenised.lengths.cumsum()[:-1])
            ]
        log.info("Learning word vectors from %d texts, once.", len(documents))
        # Shuffled, so that no domain has the last word; one worker, so that one seed is one result.
        documents = [documents[i] for i in np.random.default_rng(0).permutation(len(documents))]
        model = word2vec.Word2Vec(sg=1, workers=1, seed=0, **self.settings)
        model.build_vocab(documents)
        if not len(model.wv):
            raise dakit.UserError("No word is frequent enough for word2vec. Lower its min_count.")
        model.train(documents, total_examples=len(documents), epochs=model.epochs)
        # Skip-gram vectors share a large common part that carries no information.
        vectors = model.wv.vectors - model.wv.vectors.mean(0)
        return {"words": pack_words(model.wv.index_to_key), "vectors": vectors}
