"""Alignment against a classifier of domains."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

import dakit
from dakit.nn import feedforward


class _Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, strength: float) -> Tensor:
        ctx.strength = strength
        return inputs.view_as(inputs)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad * -ctx.strength, None


def reverse_gradient(inputs: Tensor, strength: float) -> Tensor:
    """The identity, whose gradient is multiplied by -`strength`."""
    if strength < 0:
        raise ValueError(f"a reversal's strength may not be negative, and it is {strength}")
    return _Reverse.apply(inputs, strength)


def domain_loss(
    discriminator: Callable[[Tensor], Tensor], source: Tensor, target: Tensor
) -> Tensor:
    """The sum of each domain's mean cross-entropy. The logit is that of "source"."""
    logits = discriminator(torch.cat([source, target])).flatten()
    is_source, weights = _domain_labels(len(source), len(target), logits.dtype, logits.device)
    return F.binary_cross_entropy_with_logits(logits, is_source, weights, reduction="sum")


@lru_cache(maxsize=8)
@torch.inference_mode(False)
def _domain_labels(sources: int, targets: int, dtype: torch.dtype, device: torch.device) -> Any:
    is_source = (torch.arange(sources + targets, device=device) < sources).to(dtype)
    return is_source, is_source / sources + (1 - is_source) / targets


class FlippedAdversary(dakit.Alignment):
    """The encoder minimises a discriminator's loss with the domain labels swapped (DIFD).

    The discriminator learns the true labels after each step: on the features of that step or,
    with `fresh`, on recomputed ones.
    """

    properties = {"non-negative"}

    def __init__(
        self,
        hidden: PositiveInt | None = 64,
        steps: PositiveInt = 1,
        fresh: bool = False,
        lr: PositiveFloat | None = None,
    ) -> None:
        super().__init__()
        self.hidden, self.steps, self.fresh, self.lr = hidden, steps, fresh, lr

    def setup(self, setup: dakit.Setup) -> None:
        discriminator = feedforward(setup.features, self.hidden, 1)
        self.adversary = dakit.Adversary(
            discriminator, steps=self.steps, fresh=self.fresh, lr=self.lr
        )

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        return domain_loss(self.adversary, target, source)

    def adversary_loss(self, source: Tensor, target: Tensor) -> Tensor:
        return domain_loss(self.adversary, source, target)


class Reversing(dakit.Term):
    """A term whose own layers descend on its loss while the encoder ascends, `strength` as fast."""

    properties = {"non-negative", "custom-gradient"}

    def __init__(self, strength: NonNegativeFloat | dakit.Schedule = 1.0) -> None:
        super().__init__()
        self.strength = strength
        self.applied = 1.0 if isinstance(strength, dakit.Schedule) else strength
        self.reversed(torch.zeros(()))

    def follow_schedule(self, step: dakit.Step) -> None:
        if isinstance(self.strength, dakit.Schedule):
            self.applied = self.strength(step.progress)
            step.log("strength", step.labels.new_full((), self.applied, dtype=torch.float32))

    def reversed(self, inputs: Tensor) -> Tensor:
        return reverse_gradient(inputs, self.applied)


class GradientReversal(Reversing, dakit.Alignment):
    """A domain discriminator behind a gradient reversal layer (Ganin et al. 2016).

    With `reads: states` it sees the mean token state in place of the features.
    """

    def __init__(
        self,
        hidden: PositiveInt | None = None,
        reads: Literal["features", "states"] = "features",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.hidden, self.reads = hidden, reads

    def setup(self, setup: dakit.Setup) -> None:
        if self.reads == "states":
            setup.require("states" in setup.sample.encoding.tokens, "an encoder with token states")
        self.discriminator = feedforward(self.inputs(setup.sample).shape[1], self.hidden, 1)

    def inputs(self, view: dakit.View) -> Tensor:
        if self.reads == "states":
            return view.batch.layout.mean(view.encoding.tokens["states"])
        return view.features

    def forward(self, step: dakit.Step) -> Tensor:
        self.follow_schedule(step)
        return super().forward(step)

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        return domain_loss(lambda rows: self.discriminator(self.reversed(rows)), source, target)


class ConditionalReversal(GradientReversal):
    """CDAN (Long et al. 2018): the discriminator sees the outer product of prediction and input."""

    needs_classes = True

    def inputs(self, view: dakit.View) -> Tensor:
        predictions = view.logits.detach().softmax(1)
        return (predictions[:, :, None] * super().inputs(view)[:, None]).flatten(1)


class MarginDisparity(Reversing):
    """MDD (Zhang et al. 2019): a rival head agrees with the classifier on the source only.

    With p the rival's probability of the classifier's choice, the loss is the mean of
    -`margin` log p on the source plus that of -log(1 - p) on the target.
    """

    needs_classes = True

    def __init__(self, margin: PositiveFloat = 4.0, **options: Any) -> None:
        super().__init__(**options)
        self.margin = margin

    def setup(self, setup: dakit.Setup) -> None:
        self.rival = setup.new_head()

    def forward(self, step: dakit.Step) -> Tensor:
        self.follow_schedule(step)
        rival = self.rival(self.reversed(step.both.features)).log_softmax(1)
        chosen = F.one_hot(step.both.logits.argmax(1), rival.shape[1]).bool()
        agrees = (rival * chosen).sum(1)[: len(step.labels)]
        differs = rival.masked_fill(chosen, -torch.inf).logsumexp(1)[len(step.labels) :]
        return -self.margin * agrees.mean() - differs.mean()
