"""The base of terms that would otherwise hand every row to the commonest class."""

import torch
from torch import Tensor

import dakit
from dakit import Share


class Balancing(dakit.PseudoLabel):
    """At `balance` 1, the term sees logits as if the source's classes were equally common.

    While a network is weak, the commonest class is its likeliest for nearly every row, and a term
    that reinforces predictions would keep it so.
    """

    offsets: Tensor

    def __init__(self, balance: Share = 0.0) -> None:
        super().__init__()
        self.balance = balance
        self.register_buffer("offsets", torch.zeros(()), persistent=False)

    def setup(self, setup: dakit.Setup) -> None:
        if setup.shares is not None:
            self.offsets = self.balance * setup.shares.float().clamp_min(1e-6).log()

    def balanced(self, logits: Tensor) -> Tensor:
        return logits - self.offsets
