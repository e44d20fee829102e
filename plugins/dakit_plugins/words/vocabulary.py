"""The preprocessor of every word-level encoder."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

import dakit
from dakit_plugins.words.tokens import Limits, Tokenised, tokenise

UNKNOWN = 0


class Vocabulary(dakit.Preprocessor):
    """Numbers the words: the unknown word, then those seen in training, then all the rest.

    The rest keep their pretrained vectors, so they change nothing that is learnt. Each of the two
    lists is sorted, since the order of appearance would spell out the rows.
    """

    def __init__(self, vectors: dakit.Vectors, limits: Limits) -> None:
        self.vectors, self.limits = vectors, limits
        # A run tokenises its rows to fit, to train and to predict. An entry goes when its rows do.
        self._tokenised = WeakKeyDictionary[dakit.Rows, Tokenised]()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_tokenised": {}}

    def _tokenise(self, rows: dakit.Rows) -> Tokenised:
        known = self._tokenised.get(rows) if self._tokenised else None
        return known or tokenise(rows, self.limits)

    def fit(self, corpus: dakit.Corpus) -> None:
        everything = [*corpus.training, *corpus.others]
        self._tokenised = WeakKeyDictionary({rows: self._tokenise(rows) for rows in everything})
        seen, others = (
            {word for rows in part for word in self._tokenised[rows].words}
            for part in (corpus.training, corpus.others)
        )
        known, vectors = self.vectors.lookup(sorted(seen | others), corpus)
        words = sorted(seen) + sorted(set(known) - seen)
        numbers = {word: number for number, word in enumerate(words, 1)}
        table = np.zeros((len(words) + 1, vectors.shape[1]), dtype=np.float32)
        table[[numbers[word] for word in known]] = vectors
        self.load_state({"words": words, "seen": len(seen), "table": torch.from_numpy(table)})

    def __call__(self, rows: dakit.Rows) -> dakit.Batch:
        tokenised = self._tokenise(rows)
        numbers = np.array([self.numbers.get(word, UNKNOWN) for word in tokenised.words], np.int32)
        fields = {"word": numbers[tokenised.numbers], **tokenised.marks}
        tensors = {name: torch.from_numpy(values) for name, values in fields.items()}
        return dakit.Batch(dakit.Segments(tokenised.lengths), tensors)

    def truncated(self, rows: dakit.Rows) -> int:
        return self._tokenise(rows).truncated

    def spell(self, rows: dakit.Rows) -> list[str]:
        tokenised = self._tokenise(rows)
        return [tokenised.words[number] for number in tokenised.numbers]

    def state(self) -> dict[str, Any]:
        return {"words": list(self.numbers), "seen": self.seen, "table": self.table}

    def load_state(self, state: dict[str, Any]) -> None:
        self.numbers = {word: number for number, word in enumerate(state["words"], 1)}
        self.seen: int = state["seen"]
        self.table: torch.Tensor = state["table"]
        if len(self.table) != len(self.numbers) + 1:
            raise ValueError("the vocabulary and its vectors differ in size")
