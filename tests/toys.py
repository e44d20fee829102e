"""Toy plugins, written against the public names only."""

from copy import deepcopy

import torch
import torch.nn.functional as F

import dakit


class PeerPull(dakit.PseudoLabel):
    def loss(self, target, peers):
        return sum(F.mse_loss(target.logits, peer.logits.detach()) for peer in peers)


class HeadGap(dakit.PseudoLabel):
    def loss(self, target, peers):
        return target.head_logits.softmax(-1).var(0).mean()


class Teacher(dakit.PseudoLabel):
    def __init__(self, decay: float = 0.5):
        super().__init__()
        self.decay = decay

    def setup(self, setup):
        self.teacher = deepcopy(setup.network).requires_grad_(False)

    def loss(self, target, peers):
        return F.mse_loss(target.logits, self.teacher.infer(target.batch).logits)

    def after_step(self, step):
        for ours, theirs in zip(self.teacher.parameters(), step.network.parameters(), strict=True):
            ours.lerp_(theirs, 1 - self.decay)


class TeacherPredictor(dakit.Predictor):
    def pick(self, network, terms):
        return terms["teacher"].teacher if "teacher" in terms else network


class Latest(dakit.Selector):
    def __init__(self):
        self.calls = 0

    def score(self, candidate):
        self.calls += 1
        return self.calls


class Earliest(dakit.Selector):
    def score(self, candidate):
        return 0.0


class Blowup(dakit.Term):
    def forward(self, step):
        return step.source.features.sum() * (torch.nan if step.progress.step == 4 else 0.0)


class IdleLayer(dakit.Alignment):
    def setup(self, setup):
        self.forgotten = torch.nn.Linear(setup.features, 1)

    def loss(self, source, target):
        return (source.mean() - target.mean()).square()


class Scaled(dakit.Schedule):
    """A weight or a schedule, times a factor that may be negative."""

    def __init__(self, weight: float | dakit.Schedule, factor: float) -> None:
        self.weight, self.factor = weight, factor

    def __call__(self, progress):
        return self.factor * (self.weight(progress) if callable(self.weight) else self.weight)
