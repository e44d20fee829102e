"""Virtual adversarial training."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from pydantic import PositiveFloat
from torch import Tensor

import dakit
from dakit.nn import teaching_loss


class VirtualAdversary(dakit.PseudoLabel):
    """VAT (Miyato et al. 2017): KL between the predictions before and after a nudge to the input.

    The nudge has length `radius` for each row. One power iteration, from a random nudge of
    length `probe`, finds its direction.
    """

    properties = {"non-negative", "order-dependent"}

    def __init__(self, radius: PositiveFloat = 0.5, probe: PositiveFloat = 0.5) -> None:
        super().__init__()
        self.radius, self.probe = radius, probe

    def setup(self, setup: dakit.Setup) -> None:
        self.width = setup.network.encoder.input_width or 0
        setup.require(self.width, "an encoder that takes noise on its input vectors")
        self.run = setup.network.forward

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        batch = target.batch
        noise = torch.randn(batch.layout.total, self.width, device=batch.layout.device)
        noise = _scaled(noise.to(target.logits.dtype), batch.layout, self.probe).requires_grad_()
        with torch.no_grad():
            clean = self._logits(batch, torch.zeros_like(noise))
        (slope,) = torch.autograd.grad(teaching_loss(self._logits(batch, noise), clean), noise)
        return teaching_loss(self._logits(batch, _scaled(slope, batch.layout, self.radius)), clean)

    def _logits(self, batch: dakit.Batch, noise: Tensor) -> Tensor:
        """Each pass draws the same dropout masks, so that only the noise differs."""
        with torch.random.fork_rng([noise.device] if noise.is_cuda else []):
            return self.run(replace(batch, tokens=batch.tokens | {"noise": noise})).logits


def _scaled(noise: Tensor, layout: dakit.Segments, length: float) -> Tensor:
    lengths = layout.sum(noise.square().sum(1)).sqrt().clamp_min(1e-15)
    return noise * layout.spread(length / lengths)[:, None]
