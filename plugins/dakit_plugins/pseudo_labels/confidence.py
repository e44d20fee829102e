"""Terms that make target predictions more decided."""

from collections.abc import Sequence

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

import dakit
from dakit.nn import entropy
from dakit_plugins.pseudo_labels.balancing import Balancing


class Entropy(Balancing):
    """The mean entropy of the target predictions (Grandvalet and Bengio 2004).

    At `balance` 1, they are first corrected to equal class shares in the source. `alignment` is
    that of `pseudo-labels`.
    """

    properties = {"non-negative"}

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        return entropy(self.balanced(target.logits)).mean()


class InformationMaximisation(dakit.PseudoLabel):
    """SHOT's mean H(p) - `diversity` H(mean p) on the target (Liang et al. 2020).

    The second part favours equal class shares, so lower `diversity` where they are far from equal.
    """

    def __init__(self, diversity: NonNegativeFloat = 1.0) -> None:
        super().__init__()
        self.diversity = diversity

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        log_totals = target.logits.log_softmax(1).logsumexp(0)
        return entropy(target.logits).mean() - self.diversity * entropy(log_totals)


class ClassConfusion(dakit.PseudoLabel):
    """Minimum class confusion (Jin et al. 2020).

    The mean share of a class's correlation that falls on other classes; confident rows count more.
    """

    properties = {"non-negative"}

    def __init__(self, temperature: PositiveFloat = 2.5) -> None:
        super().__init__()
        self.temperature = temperature

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        logits = target.logits / self.temperature
        predictions, weights = logits.softmax(1), 1 + torch.exp(-entropy(logits.detach()))
        correlation = predictions.T @ (predictions * weights[:, None])
        totals = correlation.sum(1)
        return ((totals - correlation.diagonal()) / totals.clamp_min(1e-12)).mean()


class NuclearNorm(dakit.PseudoLabel):
    """Batch nuclear-norm maximisation (Cui et al. 2020), for confident, varied predictions."""

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        return -torch.linalg.svdvals(target.logits.softmax(1)).sum() / len(target.logits)
