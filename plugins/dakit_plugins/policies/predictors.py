"""Ways to turn the trained groups into one prediction."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

import dakit
from dakit import Share


class Ensemble(dakit.Predictor):
    """The mean probability of all groups and heads.

    `remove_prior` is the share to take off the logits of the log class shares that training drew.
    `use` names a loss whose own network, such as a teacher, predicts in place of the group's.
    """

    def __init__(self, remove_prior: Share = 0.0, use: str | None = None) -> None:
        super().__init__()
        self.remove_prior, self.use = remove_prior, use

    def setup(self, class_counts: Tensor) -> None:
        self.log_prior: Tensor
        self.register_buffer("log_prior", torch.log(class_counts.clamp_min(1) / class_counts.sum()))

    def check(self, terms: Mapping[str, dakit.Term]) -> None:
        term = terms.get(self.use or "")
        if self.use and (term is None or type(term).stand_in is dakit.Term.stand_in):
            raise dakit.UserError(f"predictor.use: no loss called {self.use} can predict.")

    def pick(self, network: dakit.Network, terms: Mapping[str, dakit.Term]) -> dakit.Network:
        term = terms.get(self.use or "")
        return (None if term is None else term.stand_in(network)) or network

    def forward(self, logits: Tensor) -> Tensor:
        return super().forward(logits - self.remove_prior * self.log_prior)


class BestGroup(Ensemble):
    """Like `ensemble`, but keeps only the group that the selector scores highest."""

    def keep(self, scores: Sequence[float]) -> list[int]:
        return [scores.index(max(scores))]
