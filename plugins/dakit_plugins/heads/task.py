"""The supervised loss."""

import torch.nn.functional as F
from torch import Tensor

import dakit
from dakit import Rate


class CrossEntropy(dakit.Term):
    """Mean cross-entropy on the source rows, summed over the heads."""

    properties = {"non-negative"}
    uses_target = False

    def __init__(self, smoothing: Rate = 0.0) -> None:
        super().__init__()
        self.smoothing = smoothing

    def forward(self, step: dakit.Step) -> Tensor:
        first, *others = (
            F.cross_entropy(logits[: len(step.labels)], step.labels, label_smoothing=self.smoothing)
            for logits in step.both.head_logits.unbind()
        )
        return sum(others, first)
