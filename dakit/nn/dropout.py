"""Dropout of values, with a mask that is cheap to draw, and of whole tokens."""

import torch
from torch import Tensor, nn

from dakit.interfaces.batch import Batch

_LEVELS = 256


class Dropout(nn.Dropout):
    """On the CPU one random number decides eight values, with the rate rounded to 1/256."""

    def forward(self, input: Tensor) -> Tensor:
        dropped = min(round(self.p * _LEVELS), _LEVELS - 1)
        if not (self.training and dropped and input.is_cpu):
            return super().forward(input)
        words = torch.empty(-(-input.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.uint8)[: input.numel()].view(input.shape).to(input.dtype)
        return input * draws.ge_(dropped).mul_(_LEVELS / (_LEVELS - dropped))


def drop_tokens(
    batch: Batch, name: str, rate: float, replacement: int, allowed: Tensor | None = None
) -> Tensor:
    """`batch.tokens[name]`, with a share `rate` of the allowed tokens replaced. Aspects stay."""
    dropped = torch.rand(batch.layout.total, device=batch.layout.device) < rate
    if allowed is not None:
        dropped &= allowed
    if "aspect" in batch.tokens:
        dropped &= ~batch.tokens["aspect"]
    return batch.tokens[name].masked_fill(dropped, replacement)
