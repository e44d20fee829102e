"""Adapts a fitted head to a target of word counts."""

import numpy as np
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy import sparse, special
from torch import Tensor

from dakit import Share
from dakit.nn import Array, as_array, tensor_like
from dakit_plugins.auto.correction import Correcting, Evidence


class WordMixture(Correcting):
    """Learns the target's own words for each class, by EM on naive Bayes (Nigam et al. 2000).

    Each of `rounds` counts the words of the target rows under their likely classes, adds the
    source's as if from `source_rows` rows and `smoothing` to every count, and scores each row by
    all the others' words. The head's scores count by `head_share`; both kinds are scaled to a
    spread of `sharpness` in all. A class's estimated share counts by the power `prior_power`.
    More rounds drift from the classes towards the target's topics.

    It reads `max_rows` of each domain. It changes nothing unless the features are TF-IDF weights,
    the target has `min_class_rows` a class, and the head's confidence on the source gets the share
    `min_skill` of the way from chance to 1.
    """

    for_words = True

    def __init__(
        self,
        rounds: PositiveInt = 3,
        source_rows: NonNegativeFloat = 400,
        smoothing: PositiveFloat = 0.4,
        head_share: Share = 0.45,
        sharpness: PositiveFloat = 3.0,
        prior_power: Share = 0.7,
        min_skill: Share = 0.5,
        max_rows: PositiveInt = 4000,
        min_class_rows: PositiveInt = 50,
    ) -> None:
        super().__init__(max_rows, min_class_rows, max_binary=1.0)
        self.rounds, self.source_rows, self.smoothing = rounds, source_rows, smoothing
        self.head_share, self.sharpness = head_share, sharpness
        self.prior_power, self.min_skill = prior_power, min_skill

    def obstacle(self, evidence: Evidence) -> str | None:
        return "the source's classes overlap" if evidence.skill < self.min_skill else None

    def correction(self, evidence: Evidence) -> tuple[float, Tensor, Tensor]:
        rows, logits = sparse.coo_array(as_array(evidence.features.target)), evidence.logits
        head_scale = self.sharpness / _spread(as_array(logits))
        from_head, prior = head_scale * as_array(logits), self._prior_counts(evidence, rows)
        members = special.softmax(from_head, 1)
        for _ in range(self.rounds):
            counts, bias = rows.T @ members, self.prior_power * np.log(members.mean(0) + 1e-9)
            # Each class gets the prior in its own size, so that rates do not depend on the shares.
            sizes = (counts.sum(0) + 1e-9) / counts.sum(0).mean()
            others = counts[rows.col] - rows.data[:, None] * members[rows.row]
            scores = np.zeros_like(members)
            rates = np.log(others.clip(0) / sizes + prior[rows.col])
            np.add.at(scores, rows.row, rows.data[:, None] * rates)
            word_scale = (1 - self.head_share) * self.sharpness / _spread(scores)
            members = special.softmax(self.head_share * from_head + word_scale * scores + bias, 1)
        rates = np.log(counts / sizes + prior)
        weight = tensor_like(logits, word_scale * (rates - rates.mean(1, keepdims=True)).T)
        scale, biases = self.head_share * head_scale, tensor_like(logits, bias)
        cooling = evidence.cooling(
            scale * logits + F.linear(evidence.features.target, weight, biases)
        )
        return cooling * scale, cooling * weight, cooling * biases

    def _prior_counts(self, evidence: Evidence, target: sparse.coo_array) -> Array:
        """[words, classes]: the source's words, in rows as long as the target's."""
        features = evidence.features
        members = F.one_hot(features.labels, features.classes).to(features.source)
        # `adapt` draws the source's rows from a summary, so some of their values are negative.
        counts = as_array(features.source.T @ members).clip(0) + 1e-9
        a_class = self.source_rows / features.classes * target.sum() / target.shape[0]
        return np.asarray(a_class * counts / counts.sum(0) + self.smoothing)


def _spread(scores: Array) -> float:
    """The mean standard deviation over rows of a class's score, beside the others'."""
    return float((scores - scores.mean(1, keepdims=True)).std(0).mean()) + 1e-9
