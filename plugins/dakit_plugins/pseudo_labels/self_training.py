"""Self-training with a teacher that averages the network's past weights."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from math import ceil
from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor

import dakit
from dakit import Rate, Share

log = logging.getLogger(__name__)


class _Delay(dakit.Schedule):
    """0 during its warm-up, and then 1. As a schedule, it makes selection wait too."""

    def __init__(self, epochs: float) -> None:
        self.warmup = epochs

    def __call__(self, progress: dakit.Progress) -> float:
        return float(progress.epoch >= self.warmup)


class SelfTraining(dakit.PseudoLabel):
    """Cross-entropy against a moving-average teacher's choice, on confident target rows.

    The teacher follows the network with momentum `decay` (Tarvainen and Valpola 2017), and
    `predictor.use` can predict with it. So that no class takes over, the term first measures the
    class shares that the teacher gives `measured_rows` target rows. It then corrects the teacher's
    choices and the rows' weights towards them, by factors from `min_correction` to
    `max_correction`, against running shares with momentum `share_momentum`. A class's `threshold`
    is lowered until half of its measured rows pass.

    `balance` moves the measured shares towards equal ones, unless the network's accuracy on the
    source's validation rows reaches `trusted_accuracy`; null always applies it.

    If no earlier stage has trained the network, the term waits for the share `wait` of its stage,
    and measures again after each epoch that raises the validation accuracy.
    """

    properties = {"non-negative"}
    wanted: Tensor
    chosen: Tensor
    accepted: Tensor
    thresholds: Tensor
    trained: Tensor
    active: Tensor
    measured_accuracy: Tensor

    def __init__(
        self,
        threshold: Share = 0.7,
        decay: Rate = 0.98,
        balance: Share = 0.0,
        trusted_accuracy: Share | None = 0.9,
        measured_rows: PositiveInt = 600,
        share_momentum: Rate = 0.9,
        min_correction: Annotated[float, Field(gt=0, le=1)] = 1e-3,
        max_correction: Annotated[float, Field(ge=1)] = 10.0,
        wait: Annotated[float, Field(gt=0, lt=1)] = 0.3,
    ) -> None:
        super().__init__()
        self.threshold, self.decay, self.wait = threshold, decay, wait
        self.balance, self.trusted_accuracy = balance, trusted_accuracy
        self.measured_rows, self.share_momentum = measured_rows, share_momentum
        self.corrections = min_correction, max_correction

    def setup(self, setup: dakit.Setup) -> None:
        network, saved = setup.network, setup.network.state_dict()
        # What is frozen, or is not saved (as a table of word vectors), never changes: share it.
        fixed: list[Tensor] = [p for p in network.parameters() if not p.requires_grad]
        fixed += [buffer for name, buffer in network.named_buffers() if name not in saved]
        self.teacher = deepcopy(network, {id(each): each for each in fixed}).requires_grad_(False)
        self.data = setup.data
        self.delay = _Delay(0 if setup.trained else self.wait * setup.epochs)
        for shares in ("wanted", "chosen", "accepted"):
            self.register_buffer(shares, torch.full([setup.classes], 1 / setup.classes))
        self.register_buffer("thresholds", torch.full([setup.classes], self.threshold))
        for flag in ("trained", "active"):
            self.register_buffer(flag, torch.tensor(setup.trained))
        self.register_buffer("measured_accuracy", torch.tensor(-1.0, dtype=torch.float64))

    def before_stage(self) -> None:
        if self.trained:
            self.delay.warmup = 0
            self.active.fill_(True)
            self._measure(self._accuracy(self.teacher) if self.balance else 0.0)
        # The term may be carried on into the next stage, with no new `setup`.
        self.trained.fill_(True)

    def _accuracy(self, network: dakit.Network) -> float:
        predicted = network.infer(self.data.validation).logits.argmax(1)
        return int((predicted == self.data.validation_labels).sum()) / len(predicted)

    def _measure(self, accuracy: float) -> None:
        """Set the thresholds and the wanted class shares from the teacher as it stands."""
        rows = torch.randperm(len(self.data.target))[: self.measured_rows].numpy()
        confidence, labels = self.teach(self.data.target.take(rows)).softmax(1).max(1)
        self.thresholds.fill_(self.threshold)
        for label in labels.unique():
            self.thresholds[label] = confidence[labels == label].median().clamp_max(self.threshold)
        counts = labels.bincount(minlength=len(self.wanted)) + 1
        for shares in (self.chosen, self.accepted):
            shares.copy_(counts / counts.sum())
        self.wanted.copy_((self.chosen.log() * (1 - self._balance_at(accuracy))).softmax(0))

    def _balance_at(self, accuracy: float) -> float:
        """An accurate network's shares are believed: equal ones would harm an unequal target."""
        if not self.balance or self.trusted_accuracy is None or accuracy < self.trusted_accuracy:
            return self.balance
        log.info(
            "Self-training leaves out `balance`, since the network is right on %.0f%% of the "
            "source's validation rows. Set its `trusted_accuracy` to null to apply it.",
            100 * accuracy,
        )
        return 0.0

    def forward(self, step: dakit.Step) -> Tensor:
        loss = super().forward(step)
        step.log("accepted", self.last_accepted)
        return loss

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        logits = self.teach(target.batch)
        self._track(self.chosen, logits.argmax(1), logits.new_ones(len(logits)))
        confidence, labels = (logits + self._shortfall(self.chosen).log()).softmax(1).max(1)
        passed = ((confidence >= self.thresholds[labels]) & self.active).to(logits.dtype)
        self._track(self.accepted, labels, passed)
        self.last_accepted = passed.mean()
        weights = passed * self._shortfall(self.accepted)[labels]
        return (F.cross_entropy(target.logits, labels, reduction="none") * weights).mean()

    def _track(self, shares: Tensor, labels: Tensor, counted: Tensor) -> None:
        now = torch.zeros_like(shares).index_add_(0, labels, counted) / len(labels)
        shares.lerp_(now, 1 - self.share_momentum)

    def _shortfall(self, shares: Tensor) -> Tensor:
        """The factor by which each class is below its wanted share."""
        return (self.wanted * shares.sum() / shares.clamp_min(1e-9)).clamp(*self.corrections)

    def teach(self, target: dakit.Batch) -> Tensor:
        """The logits from which labels are drawn."""
        return self.teacher.infer(target).logits

    def after_step(self, step: dakit.Step) -> None:
        self._follow(step.network, 1 - self.decay)
        if not self._is_time_to_measure(step.progress):
            return
        if (accuracy := self._accuracy(step.network)) > self.measured_accuracy:
            self._follow(step.network, 1.0)
            self._measure(accuracy)
            self.measured_accuracy.fill_(accuracy)
            self.active.fill_(True)

    def _is_time_to_measure(self, progress: dakit.Progress) -> bool:
        """In a first stage: at the step that ends the wait, and at each later end of an epoch."""
        done, start = progress.step + 1, ceil(self.delay.warmup * progress.steps_per_epoch)
        return 0 < start <= done and (done == start or done % progress.steps_per_epoch == 0)

    def _follow(self, network: dakit.Network, rate: float) -> None:
        for ours, theirs in zip(self.teacher.parameters(), network.parameters(), strict=True):
            if ours is not theirs:
                ours.lerp_(theirs, rate)
        for kept, current in zip(self.teacher.buffers(), network.buffers(), strict=True):
            if kept is not current:
                kept.copy_(current)

    def stand_in(self, network: dakit.Network) -> dakit.Network:
        return self.teacher
