"""Torch's optimisers, fused where torch can."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import nn

import dakit
from dakit import Rate
from dakit.nn import WordWeights


class Adam(dakit.Optimizer):
    """Adam. `weight_decay` is an L2 penalty or, with `decoupled`, AdamW's decay.

    `momentum` is the first beta. At 0, a game against a discriminator oscillates much less.
    The weights of sparse features adapt badly without it, so they have `sparse_momentum`.
    """

    def __init__(
        self,
        lr: PositiveFloat = 1e-3,
        weight_decay: NonNegativeFloat = 0.0,
        decoupled: bool = False,
        momentum: Rate = 0.9,
        sparse_momentum: Rate = 0.9,
    ) -> None:
        self.momentum, self.sparse_momentum = momentum, sparse_momentum
        self.lr, self.weight_decay, self.decoupled = lr, weight_decay, decoupled

    def create(self, parameters: Sequence[nn.Parameter]) -> torch.optim.Optimizer:
        by_momentum = defaultdict(list)
        for each in parameters:
            sparse = isinstance(each, WordWeights)
            by_momentum[self.sparse_momentum if sparse else self.momentum].append(each)
        groups = [{"params": own, "betas": (beta, 0.999)} for beta, own in by_momentum.items()]
        adam = torch.optim.AdamW if self.decoupled else torch.optim.Adam
        return adam(groups, self.lr, weight_decay=self.weight_decay, fused=True)


class Sgd(dakit.Optimizer):
    """Stochastic gradient descent."""

    def __init__(
        self, lr: PositiveFloat = 0.01, momentum: Rate = 0.0, weight_decay: NonNegativeFloat = 0.0
    ) -> None:
        self.lr, self.momentum, self.weight_decay = lr, momentum, weight_decay

    def create(self, parameters: Sequence[nn.Parameter]) -> torch.optim.Optimizer:
        # The fused kernel needs momentum for all parameters or none, which phases do not give.
        return torch.optim.SGD(
            parameters, self.lr, self.momentum, weight_decay=self.weight_decay, foreach=True
        )


class RmsProp(dakit.Optimizer):
    """RMSprop; `decay` is that of the mean squared gradient."""

    def __init__(self, lr: PositiveFloat = 1e-3, decay: Rate = 0.9) -> None:
        self.lr, self.decay = lr, decay

    def create(self, parameters: Sequence[nn.Parameter]) -> torch.optim.Optimizer:
        return torch.optim.RMSprop(parameters, self.lr, self.decay, eps=1e-6, foreach=True)
