"""Word vectors derived from a pretrained encoder."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import regex
import torch
from pydantic import PositiveFloat, PositiveInt

import dakit
from dakit import Share
from dakit.hub import (
    Checkpoint,
    load_text_model,
    load_tokenizer,
    refuse_unreadable,
    unreadable_share,
)
from dakit_plugins.words.vectors import SlowVectors, pack_words, unpack_words

log = logging.getLogger(__name__)

_PIECES_A_BATCH = 512
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")


class HubVectors(SlowVectors):
    """Each piece of a hub encoder's vocabulary, encoded alone and reduced by PCA; cached.

    A word's vector is the mean of its pieces' vectors. `spread` is the standard deviation of their
    values: GloVe's by default, so that settings carry over. A model that does not know the letters
    of over `max_unreadable` of the source's or the target's texts is refused.
    """

    def __init__(
        self,
        model: str = "intfloat/e5-small-v2",
        width: PositiveInt = 100,
        revision: str | None = None,
        spread: PositiveFloat = 0.4,
        max_unreadable: Share = 0.5,
    ) -> None:
        self.checkpoint, self.width = Checkpoint(model, revision), width
        self.spread, self.max_unreadable = spread, max_unreadable
        self.origin = f"the word vectors of {model}"

    def identity(self) -> dict[str, str]:
        return self.checkpoint.identity()

    def lookup(self, words: Sequence[str], corpus: dakit.Corpus) -> dakit.Lexicon:
        from tokenizers import Tokenizer

        name = self.checkpoint.name
        arrays = dakit.cached_arrays("hub-vectors-2", self.checkpoint.version(), self._derive)
        if self.width > arrays["vectors"].shape[1]:
            limit = arrays["vectors"].shape[1]
            raise dakit.UserError(f"{name} gives vectors of at most {limit} values.")
        pieces = arrays["vectors"][:, : self.width]
        pieces = pieces * (self.spread / pieces.std())
        tokenizer = Tokenizer.from_str(arrays["tokenizer"].tobytes().decode())
        # A word in fragments still gets a vector of its own, which training can use.
        shares = [unreadable_share(tokenizer, r.texts, fragments=False) for r in corpus.training]
        refuse_unreadable(name, shares, self.max_unreadable)
        asked = list(dict.fromkeys([*words, *unpack_words(arrays["common"])]))
        spelt = [" not" if word == "n't" else f" {word}" for word in asked]
        encodings = tokenizer.encode_batch_fast(spelt, add_special_tokens=False)
        known = {word: e.ids for word, e in zip(asked, encodings, strict=True) if e.ids}
        layout = dakit.Segments([len(ids) for ids in known.values()])
        vectors = torch.from_numpy(pieces[[i for ids in known.values() for i in ids]])
        return dakit.Lexicon(list(known), layout.mean(vectors).numpy())

    @torch.no_grad()
    def _derive(self) -> dict[str, Any]:
        log.info("Deriving word vectors from %s, once.", self.checkpoint.name)
        tokenizer = load_tokenizer(self.checkpoint)
        encoder = load_text_model(self.checkpoint, tokenizer)
        first, *_, last = tokenizer("a")["input_ids"]
        encoded = []
        for pieces in torch.arange(len(tokenizer)).split(_PIECES_A_BATCH):
            ends = torch.full_like(pieces, first), torch.full_like(pieces, last)
            inputs = torch.stack([ends[0], pieces, ends[1]], 1)
            encoded.append(encoder(input_ids=inputs).last_hidden_state.mean(1))
        vectors = torch.nn.functional.normalize(torch.cat(encoded))
        vectors -= vectors.mean(0)
        axes = torch.linalg.eigh(vectors.T.double() @ vectors.double()).eigenvectors.flip(1)
        definition = np.frombuffer(tokenizer.backend_tokenizer.to_str().encode(), dtype=np.uint8)
        common = pack_words(_whole_words(tokenizer.backend_tokenizer))
        return {
            "vectors": (vectors @ axes.float()).numpy(),
            "tokenizer": definition,
            "common": common,
        }


def _whole_words(tokenizer: Any) -> list[str]:
    """The lower-case words that are one piece, however the vocabulary marks a word's start."""
    spelt = tokenizer.decode_batch([[piece] for piece in range(tokenizer.get_vocab_size())])
    words = sorted({w for w in map(str.strip, spelt) if _WORD.fullmatch(w) and w == w.lower()})
    encodings = tokenizer.encode_batch_fast([f" {w}" for w in words], add_special_tokens=False)
    # A Chinese character may follow a piece that is only the space.
    return [w for w, each in zip(words, encodings, strict=True) if 1 in (len(each), len(w))]
