"""Self-training with a teacher that averages the network's past weights."""

from collections.abc import Sequence
from copy import deepcopy

import torch
import torch.nn.functional as F
from torch import Tensor

import dakit
from dakit_plugins.layers.options import Rate, Share

_SHARE_MOMENTUM = 0.9


class SelfTraining(dakit.PseudoLabel):
    """Cross-entropy against a moving-average teacher's choice, on the target rows it is sure of.

    The teacher's probabilities are divided by their running mean to the power of `balance`, so
    that a class it favours does not take over. `predictor.use` can predict with the teacher.
    """

    properties = {"non-negative"}

    def __init__(self, threshold: Share = 0.7, decay: Rate = 0.98, balance: Share = 1.0) -> None:
        super().__init__()
        self.threshold, self.decay, self.balance = threshold, decay, balance

    def setup(self, setup: dakit.Setup) -> None:
        frozen = {id(p): p for p in setup.network.parameters() if not p.requires_grad}
        self.teacher = deepcopy(setup.network, frozen).requires_grad_(False)
        self.shares: Tensor
        self.register_buffer("shares", torch.full([setup.classes], 1 / setup.classes))

    def forward(self, step: dakit.Step) -> Tensor:
        loss = super().forward(step)
        step.log("accepted", self.accepted)
        return loss

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        logits = self.teacher.infer(target.batch).logits
        self.shares.lerp_(logits.softmax(1).mean(0), 1 - _SHARE_MOMENTUM)
        sureness, labels = (logits - self.balance * self.shares.log()).softmax(1).max(1)
        sure = (sureness >= self.threshold).to(logits.dtype)
        self.accepted = sure.mean()
        return (F.cross_entropy(target.logits, labels, reduction="none") * sure).mean()

    def after_step(self, step: dakit.Step) -> None:
        for ours, theirs in zip(self.teacher.parameters(), step.network.parameters(), strict=True):
            if ours is not theirs:
                ours.lerp_(theirs, 1 - self.decay)
        for kept, current in zip(self.teacher.buffers(), step.network.buffers(), strict=True):
            # Running statistics; tables of vectors never change.
            if kept.dim() < 2:
                kept.copy_(current)

    def stand_in(self, network: dakit.Network) -> dakit.Network:
        return self.teacher
