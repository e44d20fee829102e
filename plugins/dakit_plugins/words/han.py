"""The hierarchical attention network."""

from typing import Any

import numpy as np
from pydantic import PositiveInt
from torch import Tensor

import dakit
from dakit.nn import AdditiveScore, CellName, Recurrent
from dakit_plugins.words.encoder import WordEncoder
from dakit_plugins.words.tokens import Limits


def hierarchy(batch: dakit.Batch) -> tuple[dakit.Segments, dakit.Segments]:
    """The words of each sentence, and the sentences of each document."""
    starts = np.flatnonzero(batch.flags("starts_sentence"))
    words = np.diff(starts, append=batch.layout.total)
    sentences = np.diff(starts.searchsorted(batch.layout.offsets))
    return dakit.Segments(words, batch.layout.device), dakit.Segments(
        sentences, batch.layout.device
    )


class HierarchicalAttention(WordEncoder):
    """HAN (Yang et al. 2016): a bidirectional layer and attention on words, then on sentences.

    It reads the first `max_tokens` words of each of the first `max_sentences` sentences.
    """

    kinds = ("documents",)

    def __init__(
        self,
        hidden: PositiveInt = 100,
        cell: CellName = "lstm",
        max_sentences: PositiveInt = 40,
        max_tokens: PositiveInt = 50,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.hidden, self.cell = hidden, cell
        self.limits = Limits(max_tokens, max_sentences)

    def build(self, inputs: int) -> None:
        self.width = 2 * self.hidden
        self.word_layer = Recurrent(inputs, self.hidden, self.cell)
        self.word_score = AdditiveScore(self.width)
        self.sentence_layer = Recurrent(self.width, self.hidden, self.cell)
        self.sentence_score = AdditiveScore(self.width)

    def token_states(self, batch: dakit.Batch) -> dict[str, Tensor]:
        vectors, places = self.embed_distinct(batch)
        return {"states": self.word_layer(vectors, hierarchy(batch)[0], places)}

    def pool(self, batch: dakit.Batch, tokens: dict[str, Tensor]) -> dakit.Encoding:
        words, sentences = hierarchy(batch)
        on_words = words.softmax(self.word_score(tokens["states"], words))
        states = self.sentence_layer(self.dropout(words.sum(tokens["states"], on_words)), sentences)
        on_sentences = sentences.softmax(self.sentence_score(states, sentences))
        attention = (on_words * words.spread(on_sentences)).detach()
        return dakit.Encoding(
            sentences.sum(states, on_sentences), tokens | {"attention": attention}
        )
