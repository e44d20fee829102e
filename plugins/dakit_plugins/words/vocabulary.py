"""The preprocessor of every word-level encoder."""

from typing import Any

import numpy as np
import torch

import dakit
from dakit_plugins.words.tokens import Limits, tokenise
from dakit_plugins.words.vectors import RandomVectors

UNKNOWN = 0


class Vocabulary(dakit.Preprocessor):
    """Numbers the words: the unknown word, then those seen in training, then all the rest.

    The rest keep their pretrained vectors, so they change nothing that is learnt.
    """

    def __init__(self, vectors: dakit.Vectors, limits: Limits) -> None:
        self.vectors, self.limits = vectors, limits

    def fit(self, corpus: dakit.Corpus) -> None:
        seen, others = (
            dict.fromkeys(word for rows in part for word in tokenise(rows, self.limits).words)
            for part in (corpus.training, corpus.others)
        )
        source = RandomVectors(16) if corpus.made_up else self.vectors
        known, vectors = source.lookup(list(seen | others), corpus)
        words = list(seen | dict.fromkeys(known))
        numbers = {word: number for number, word in enumerate(words, 1)}
        table = np.zeros((len(words) + 1, vectors.shape[1]), dtype=np.float32)
        table[[numbers[word] for word in known]] = vectors
        self.load_state({"words": words, "seen": len(seen), "table": torch.from_numpy(table)})

    def __call__(self, rows: dakit.Rows) -> dakit.Batch:
        tokenised = tokenise(rows, self.limits)
        numbers = np.array([self.numbers.get(word, UNKNOWN) for word in tokenised.words], np.int32)
        fields = {"word": numbers[tokenised.numbers], **tokenised.marks}
        tensors = {name: torch.from_numpy(values) for name, values in fields.items()}
        return dakit.Batch(dakit.Segments(tokenised.lengths), tensors)

    def truncated(self, rows: dakit.Rows) -> int:
        return tokenise(rows, self.limits).truncated

    def spell(self, rows: dakit.Rows) -> list[str]:
        tokenised = tokenise(rows, self.limits)
        return [tokenised.words[number] for number in tokenised.numbers]

    def state(self) -> dict[str, Any]:
        return {"words": list(self.numbers), "seen": self.seen, "table": self.table}

    def load_state(self, state: dict[str, Any]) -> None:
        self.numbers = {word: number for number, word in enumerate(state["words"], 1)}
        self.seen: int = state["seen"]
        self.table: torch.Tensor = state["table"]
        if len(self.table) != len(self.numbers) + 1:
            raise ValueError("the vocabulary and its vectors differ in size")
