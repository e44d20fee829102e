"""The Wasserstein distance, estimated by a critic."""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

import dakit
from dakit.nn import feedforward


def gradient_penalty(critic: nn.Module, source: Tensor, target: Tensor) -> Tensor:
    """The mean of (|gradient| - 1)^2 at all rows, and at a random point between pairs of them."""
    pairs = torch.arange(max(len(source), len(target)), device=source.device)
    share = torch.rand(len(pairs), 1, dtype=source.dtype, device=source.device)
    between = torch.lerp(source[pairs % len(source)], target[pairs % len(target)], share)
    points = torch.cat([source, target, between]).detach().requires_grad_()
    (gradient,) = torch.autograd.grad(critic(points).sum(), points, create_graph=True)
    return (torch.linalg.vector_norm(gradient, dim=1) - 1).square().mean()


class Wasserstein(dakit.Alignment):
    """WDGRL (Shen et al. 2018): the gap between a critic's means on the two domains.

    Before each step the critic takes `steps` steps to widen it, under a gradient penalty.
    """

    properties = {"antisymmetric", "zero-on-equal"}

    def __init__(
        self,
        hidden: PositiveInt | None = 100,
        steps: PositiveInt = 5,
        penalty: NonNegativeFloat = 10.0,
        lr: PositiveFloat | None = None,
    ) -> None:
        super().__init__()
        self.hidden, self.steps, self.penalty, self.lr = hidden, steps, penalty, lr

    def setup(self, setup: dakit.Setup) -> None:
        critic = feedforward(setup.features, self.hidden, 1, output_bias=False)
        self.adversary = dakit.Adversary(critic, order="before", steps=self.steps, lr=self.lr)

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        return self.adversary(source).mean() - self.adversary(target).mean()

    def adversary_loss(self, source: Tensor, target: Tensor) -> Tensor:
        penalty = gradient_penalty(self.adversary, source, target)
        return self.penalty * penalty - self.loss(source, target)
