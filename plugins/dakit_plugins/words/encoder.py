"""The base of encoders that read word vectors."""

from abc import abstractmethod
from dataclasses import replace
from typing import Self

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import dakit
from dakit import Rate
from dakit.nn import Dropout, drop_tokens
from dakit_plugins.words.hub import HubVectors
from dakit_plugins.words.tokens import Limits
from dakit_plugins.words.vocabulary import UNKNOWN, Vocabulary


class Embeddings(nn.Module):
    """The vocabulary's table, which all groups share, plus a learnt change for each seen word."""

    def __init__(self, vocabulary: Vocabulary, tune: bool) -> None:
        super().__init__()
        self.width = vocabulary.table.shape[1]
        self.table: Tensor
        self.register_buffer("table", vocabulary.table, persistent=False)
        self.change = nn.Parameter(torch.zeros(vocabulary.seen + 1, self.width)) if tune else None

    def forward(self, words: Tensor) -> Tensor:
        vectors = self.table.index_select(0, words)
        if self.change is None:
            return vectors
        seen = torch.where(words < len(self.change), words, UNKNOWN)
        return vectors + self.change.index_select(0, seen.long())


class WordEncoder(dakit.TokenEncoder):
    """An encoder over word vectors. A strong perturbation masks `mask_rate` of the words."""

    def __init__(
        self,
        vectors: dakit.Vectors | None = None,
        tune_vectors: bool = False,
        dropout: Rate = 0.0,
        max_tokens: PositiveInt = 200,
        mask_rate: Rate = 0.15,
    ) -> None:
        super().__init__()
        self.vectors, self.tune_vectors = vectors or HubVectors(), tune_vectors
        self.limits = Limits(max_tokens)
        self.dropout = Dropout(dropout)
        self.mask_rate = mask_rate

    def identity(self) -> dict[str, str]:
        return self.vectors.identity()

    def for_check(self, skipped: list[str]) -> Self:
        self.vectors = self.vectors.for_check(skipped)
        return self

    def preprocessor(self) -> Vocabulary:
        return Vocabulary(self.vectors, self.limits)

    def setup(self, preprocessor: Vocabulary) -> None:
        self.embeddings = Embeddings(preprocessor, self.tune_vectors)
        self.input_width = self.embeddings.width
        self.build(self.input_width)

    @abstractmethod
    def build(self, inputs: int) -> None:
        """Build the layers for vectors of this width, and set `width`."""

    def perturb(self, batch: dakit.Batch) -> dakit.Batch:
        words = drop_tokens(batch, "word", self.mask_rate, UNKNOWN)
        return replace(batch, tokens=batch.tokens | {"word": words})

    def embed(self, batch: dakit.Batch) -> Tensor:
        """The tokens' vectors, [tokens, inputs]."""
        vectors = self.dropout(self.embeddings(batch.tokens["word"]))
        return vectors + batch.tokens["noise"] if "noise" in batch.tokens else vectors

    def embed_distinct(self, batch: dakit.Batch) -> tuple[Tensor, Tensor | None]:
        """One vector for each distinct word, and each token's place among them.

        Where tokens of one word differ, by noise or dropout, it gives `embed` and no places.
        """
        by_token = "noise" in batch.tokens or (self.training and self.dropout.p > 0)
        # On a device, the number of distinct words could not be known without a wait.
        if by_token or not batch.tokens["word"].is_cpu:
            return self.embed(batch), None
        words, places = batch.tokens["word"].unique(return_inverse=True)
        return self.embeddings(words), places
