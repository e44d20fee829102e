"""The supervised losses."""

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat
from torch import Tensor

import dakit
from dakit import Rate


class CrossEntropy(dakit.Term):
    """Mean cross-entropy on the source rows, summed over the heads.

    `order` weighs a cost for classes on a scale: the mean squared gap between the predicted and the
    true cumulative distribution (the ranked probability score), which grows with a miss's distance.
    """

    properties = {"non-negative"}
    uses_target = False
    needs_classes = True

    def __init__(self, smoothing: Rate = 0.0, order: NonNegativeFloat = 0.0) -> None:
        super().__init__()
        self.smoothing, self.order = smoothing, order

    def forward(self, step: dakit.Step) -> Tensor:
        first, *others = (
            self._loss(logits[: len(step.labels)], step.labels)
            for logits in step.both.head_logits.unbind()
        )
        return sum(others, first)

    def _loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        loss = F.cross_entropy(logits, labels, label_smoothing=self.smoothing)
        if not self.order:
            return loss
        reached = torch.arange(logits.shape[1] - 1, device=labels.device) >= labels[:, None]
        cumulative = logits.softmax(1).cumsum(1)[:, :-1]
        return loss + self.order * F.mse_loss(cumulative, reached.to(logits.dtype))


class SquaredError(dakit.Term):
    """Mean squared error on the source's standardised labels, summed over the heads."""

    properties = {"non-negative"}
    uses_target = False

    def setup(self, setup: dakit.Setup) -> None:
        task = setup.data.task
        setup.require(not (task and task.has_classes), "numbers to predict; add task=regression")

    def forward(self, step: dakit.Step) -> Tensor:
        errors = step.both.head_logits[:, : len(step.labels), 0] - step.labels
        return errors.square().mean(1).sum()
