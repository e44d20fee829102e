"""Self-training with a teacher that averages the network's past weights."""

from collections.abc import Sequence
from copy import deepcopy

import torch
import torch.nn.functional as F
from torch import Tensor

import dakit
from dakit import Rate, Share

_SHARE_MOMENTUM = 0.9
_COUNTED_ROWS = 600
_MOST_WEIGHT = 10
_ACCURATE = 0.9


class SelfTraining(dakit.PseudoLabel):
    """Cross-entropy against a moving-average teacher's choice, on the target rows it is sure of.

    So that no class takes over, the teacher's choices and the weight of the accepted rows are held
    to the class shares that it gave the target at the start. `balance` moves those towards equal
    shares, unless the network is right on nine in ten of the source's validation rows. A class's
    `threshold` is lowered until half its rows pass at the start. `predictor.use` can predict with
    the teacher.
    """

    properties = {"non-negative"}
    wanted: Tensor
    chosen: Tensor
    accepted: Tensor
    thresholds: Tensor

    def __init__(self, threshold: Share = 0.7, decay: Rate = 0.98, balance: Share = 0.0) -> None:
        super().__init__()
        self.threshold, self.decay, self.balance = threshold, decay, balance

    def setup(self, setup: dakit.Setup) -> None:
        frozen = {id(p): p for p in setup.network.parameters() if not p.requires_grad}
        self.teacher = deepcopy(setup.network, frozen).requires_grad_(False)
        self.data = setup.data
        for shares in ("wanted", "chosen", "accepted"):
            self.register_buffer(shares, torch.full([setup.classes], 1 / setup.classes))
        self.register_buffer("thresholds", torch.full([setup.classes], self.threshold))

    def before_stage(self) -> None:
        rows = torch.randperm(len(self.data.target))[:_COUNTED_ROWS].numpy()
        sureness, labels = self.teach(self.data.target.take(rows)).softmax(1).max(1)
        for label in labels.unique():
            self.thresholds[label] = sureness[labels == label].median().clamp_max(self.threshold)
        counts = labels.bincount(minlength=len(self.wanted)) + 1
        for shares in (self.chosen, self.accepted):
            shares.copy_(counts / counts.sum())
        balance = 0 if self.balance and self._is_accurate() else self.balance
        self.wanted.copy_((self.chosen.log() * (1 - balance)).softmax(0))

    def _is_accurate(self) -> bool:
        """Then its shares are to be believed, and equal ones would harm an unequal target."""
        predicted = self.teacher.infer(self.data.validation).logits.argmax(1)
        return bool((predicted == self.data.validation_labels).float().mean() >= _ACCURATE)

    def forward(self, step: dakit.Step) -> Tensor:
        loss = super().forward(step)
        step.log("accepted", self.last_accepted)
        return loss

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        logits = self.teach(target.batch)
        self._track(self.chosen, logits.argmax(1), logits.new_ones(len(logits)))
        sureness, labels = (logits + self._shortfall(self.chosen).log()).softmax(1).max(1)
        sure = (sureness >= self.thresholds[labels]).to(logits.dtype)
        self._track(self.accepted, labels, sure)
        self.last_accepted = sure.mean()
        weights = sure * self._shortfall(self.accepted)[labels]
        return (F.cross_entropy(target.logits, labels, reduction="none") * weights).mean()

    def _track(self, shares: Tensor, labels: Tensor, counted: Tensor) -> None:
        now = torch.zeros_like(shares).index_add_(0, labels, counted) / len(labels)
        shares.lerp_(now, 1 - _SHARE_MOMENTUM)

    def _shortfall(self, shares: Tensor) -> Tensor:
        """The factor by which each class is below its wanted share."""
        return (self.wanted * shares.sum() / shares.clamp_min(1e-9)).clamp(1e-3, _MOST_WEIGHT)

    def teach(self, target: dakit.Batch) -> Tensor:
        """The logits from which labels are drawn."""
        return self.teacher.infer(target).logits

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
