"""The base of terms that would otherwise hand every row to one class."""

import torch
from torch import Tensor

import dakit
from dakit import Share


class Balancing(dakit.PseudoLabel):
    """Corrects the logits of a term that reinforces predictions.

    While a network is weak, the commonest class is its likeliest for nearly every row: `balance`
    takes the source's class shares off. A shift favours some class too: `alignment` moves a batch's
    shares to those of training (Berthelot et al. 2020).
    """

    log_shares: Tensor

    def __init__(self, balance: Share = 0.0, alignment: Share = 0.0) -> None:
        super().__init__()
        self.balance, self.alignment = balance, alignment
        self.register_buffer("log_shares", torch.zeros(()), persistent=False)

    def setup(self, setup: dakit.Setup) -> None:
        if setup.shares is not None:
            self.log_shares = setup.shares.float().clamp_min(1e-6).log()

    def balanced(self, logits: Tensor) -> Tensor:
        if self.alignment:
            shortfall = self.log_shares - logits.log_softmax(1).logsumexp(0)
            logits = logits + self.alignment * shortfall
        return logits - self.balance * self.log_shares
