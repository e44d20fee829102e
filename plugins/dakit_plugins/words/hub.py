"""Word vectors derived from a pretrained encoder."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pydantic import PositiveInt

import dakit
from dakit.hub import load_pretrained, model_identity

log = logging.getLogger(__name__)

# About the spread of GloVe's values, so that settings carry over between the two.
_SPREAD = 0.4
_PIECES_A_BATCH = 512


class HubVectors(dakit.Vectors):
    """Each piece of a hub encoder's vocabulary, encoded alone and reduced by PCA; cached.

    A word's vector is the mean of its pieces' vectors.
    """

    def __init__(self, model: str = "intfloat/e5-small-v2", width: PositiveInt = 100) -> None:
        self.model, self.width = model, width

    def lookup(self, words: Sequence[str], corpus: dakit.Corpus) -> dakit.Lexicon:
        from tokenizers import Tokenizer

        arrays = dakit.cached_arrays("hub-vectors-1", model_identity(self.model), self._derive)
        if self.width > arrays["vectors"].shape[1]:
            limit = arrays["vectors"].shape[1]
            raise dakit.UserError(f"{self.model} gives vectors of at most {limit} values.")
        pieces = arrays["vectors"][:, : self.width]
        pieces = pieces * (_SPREAD / pieces.std())
        tokenizer = Tokenizer.from_str(arrays["tokenizer"].tobytes().decode())
        tokenizer.no_padding()
        common = sorted(w for w in tokenizer.get_vocab() if w.isalpha() and w.islower())
        asked = list(dict.fromkeys([*words, *common]))
        spelt = [" not" if word == "n't" else f" {word}" for word in asked]
        encodings = tokenizer.encode_batch_fast(spelt, add_special_tokens=False)
        known = {word: e.ids for word, e in zip(asked, encodings, strict=True) if e.ids}
        layout = dakit.Segments([len(ids) for ids in known.values()])
        vectors = torch.from_numpy(pieces[[i for ids in known.values() for i in ids]])
        return dakit.Lexicon(list(known), layout.mean(vectors).numpy())

    @torch.no_grad()
    def _derive(self) -> dict[str, Any]:
        log.info("Deriving word vectors from %s, once.", self.model)
        tokenizer, encoder = load_pretrained(self.model)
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
        return {"vectors": (vectors @ axes.float()).numpy(), "tokenizer": definition}
