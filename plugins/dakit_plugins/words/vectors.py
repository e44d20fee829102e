"""Word vectors from a file, from the run's own texts, or at random."""

import gzip
import logging
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveInt

import dakit
from dakit_plugins.words.tokens import Limits, tokenise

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


class FileVectors(dakit.Vectors):
    """A GloVe, word2vec or fastText file: text, or word2vec's `.bin`; gzipped or not.

    The run also keeps the file's first `common` words, for texts that it has not seen.
    """

    def __init__(self, path: str, common: NonNegativeInt = 30_000) -> None:
        self.path, self.common = Path(path).expanduser(), common

    def lookup(self, words: Sequence[str], corpus: dakit.Corpus) -> dakit.Lexicon:
        wanted, found = set(words), dict[str, Any]()
        entries = self._binary() if ".bin" in self.path.suffixes else self._text()
        try:
            for rank, (spelling, values) in enumerate(entries):
                word = spelling.lower()
                # Tokens are lower-case: that spelling wins, and else the file's first.
                if (word in wanted or rank < self.common) and (
                    word == spelling or word not in found
                ):
                    found[word] = values
            vectors = np.array([np.asarray(_fields(v), np.float32) for v in found.values()])
        except (ValueError, EOFError, gzip.BadGzipFile) as error:
            cause = str(error)[:200]
            raise dakit.UserError(f"{self.path} is not a file of word vectors: {cause}") from error
        if wanted.isdisjoint(found) or not np.isfinite(vectors).all():
            raise dakit.UserError(f"{self.path} has no finite vector for any word of the data.")
        log.info(
            "%s has vectors for %d of %d words.", self.path, len(wanted & set(found)), len(wanted)
        )
        return dakit.Lexicon(list(found), vectors)

    def _binary(self) -> Iterator[tuple[str, Any]]:
        from gensim.models import KeyedVectors

        # Resolved, since gensim would take `s3://...` and the like for an address.
        loaded = KeyedVectors.load_word2vec_format(
            str(self.path.resolve()), binary=True, unicode_errors="replace"
        )
        yield from zip(loaded.index_to_key, loaded.vectors, strict=True)

    def _text(self) -> Iterator[tuple[str, Any]]:
        """Not through gensim, which fails on GloVe's words with spaces, such as ". . ."."""
        opener: Any = gzip.open if self.path.suffix == ".gz" else open
        with opener(self.path, "rt", encoding="utf-8-sig", errors="replace") as file:
            width = 0
            for number, line in enumerate(file, 1):
                if not (line := line.rstrip(" \r\n").replace("\t", " ")):
                    continue
                spaces = line.count(" ")
                if not width and spaces == 1 and line.replace(" ", "").isdecimal():
                    width = int(line.split()[1])
                    continue
                width = width or spaces
                if spaces < max(width, 1):
                    raise ValueError(f"line {number} has {spaces} values after its word")
                *word, values = line.split(" ", spaces - width + 1)
                yield " ".join(word), values


def _fields(values: Any) -> Any:
    return values.split(" ") if isinstance(values, str) else values


class Word2Vec(dakit.Vectors):
    """Skip-gram vectors (Mikolov et al. 2013) learnt from the training texts, or `data.corpus`."""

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
        from gensim.models import word2vec

        documents = []
        for rows in corpus:
            distinct = dakit.Rows(tuple(dict.fromkeys(rows.texts)))
            tokenised = tokenise(distinct, Limits(word2vec.MAX_WORDS_IN_BATCH))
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
