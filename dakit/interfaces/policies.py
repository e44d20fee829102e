"""The interfaces of the choices that steer training and prediction."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn

from dakit.interfaces.component import Component
from dakit.interfaces.network import Network, View
from dakit.interfaces.step import TrainingData
from dakit.interfaces.terms import Term


class Optimizer(Component, ABC):
    @abstractmethod
    def create(self, parameters: Sequence[nn.Parameter]) -> torch.optim.Optimizer: ...


class Predictor(Component, nn.Module):
    """Says which networks a run keeps and how their outputs become probabilities."""

    def setup(self, class_counts: Tensor) -> None:
        """Given how often training draws each class, as numbers in proportion."""

    def check(self, terms: Mapping[str, Term]) -> None:
        """Before training, refuse the last stage's terms if something needed is not among them."""

    def pick(self, network: Network, terms: Mapping[str, Term]) -> Network:
        """The network that speaks for a group. It must be built like the recipe's own."""
        return network

    def keep(self, scores: Sequence[float]) -> list[int]:
        """The groups to keep, given the best selector score of each."""
        return list(range(len(scores)))

    def forward(self, logits: Tensor) -> Tensor:
        """[members, rows, classes] logits, a member for each kept head, to probabilities."""
        return logits.softmax(-1).mean(0)


@dataclass(eq=False)
class Candidate:
    """One group at the end of an epoch. Each view is computed when first read."""

    network: Network
    predictor: Predictor
    data: TrainingData
    peers: Sequence["Candidate"] = ()
    epoch: int = 0

    @cached_property
    def validation(self) -> View:
        return self.network.infer(self.data.validation)

    @cached_property
    def target(self) -> View:
        return self.network.infer(self.data.target)

    def probabilities(self, view: View) -> Tensor:
        return self.predictor(view.head_logits)


class Selector(Component, ABC):
    """Scores checkpoints; the highest is kept, and the earliest of equals."""

    uses_target = False
    needs_peers = False
    needs_classes = True

    @abstractmethod
    def score(self, candidate: Candidate) -> float: ...
