"""Aspect detection, the domain-specific side task of DIFD."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import dakit
from dakit.nn import TAGS


def tagging_loss(logits: Tensor, tags: Tensor, layout: dakit.Segments) -> Tensor:
    """The mean over rows of the mean over tokens of cross-entropy, weighted by 1 - tag's share."""
    # Classes first: torch's softmax is slow over a short last axis.
    chosen = F.one_hot(tags, logits.shape[1]).T.to(logits.dtype)
    weights = chosen * (1 - chosen.mean(1, keepdim=True)) / layout.spread(layout.sizes)
    return -torch.sum(weights * logits.T.contiguous().log_softmax(0)) / len(layout)


def _specific(view: dakit.View) -> Tensor:
    tokens = view.encoding.tokens
    return tokens.get("specific", tokens["states"])


class AspectDetection(dakit.Auxiliary):
    """Tags all aspects of a text (begin, inside, outside), with one linear tagger a domain.

    It reads the `specific` stream where the encoder has one.
    """

    properties = {"non-negative"}

    def __init__(self, domains: Literal["both", "source"] = "both") -> None:
        super().__init__()
        self.uses_target = domains == "both"

    def setup(self, setup: dakit.Setup) -> None:
        setup.require("states" in setup.sample.encoding.tokens, "an encoder with token states")
        setup.require("tag" in setup.sample.batch.tokens, "data with aspects")
        width = _specific(setup.sample).shape[1]
        domains = ("source", "target") if self.uses_target else ("source",)
        self.taggers = nn.ModuleDict({domain: nn.Linear(width, TAGS) for domain in domains})

    def loss(self, view: dakit.View, domain: Literal["source", "target"]) -> Tensor:
        logits = self.taggers[domain](_specific(view))
        return tagging_loss(logits, view.batch.tokens["tag"].long(), view.batch.layout)
