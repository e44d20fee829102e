"""The supervised loss."""

import torch.nn.functional as F
from torch import Tensor

import dakit
from dakit_plugins.layers.options import Rate, Share


class CrossEntropy(dakit.Term):
    """Mean cross-entropy on the source rows, summed over the heads.

    Each class is weighted by its frequency to the power of -`balance`.
    """

    properties = {"non-negative"}
    uses_target = False

    def __init__(self, balance: Share = 0.0, smoothing: Rate = 0.0) -> None:
        super().__init__()
        self.balance, self.smoothing = balance, smoothing

    def setup(self, setup: dakit.Setup) -> None:
        counts = setup.data.labels.bincount(minlength=setup.classes).clamp_min(1)
        self.class_weights: Tensor
        self.register_buffer("class_weights", counts.pow(-self.balance), persistent=False)

    def forward(self, step: dakit.Step) -> Tensor:
        logits = step.both.head_logits[:, : len(step.labels)]
        labels, weights = step.labels.repeat(len(logits)), self.class_weights.to(logits.dtype)
        loss = F.cross_entropy(logits.flatten(0, 1), labels, weights, label_smoothing=self.smoothing)
        return loss * len(logits)
