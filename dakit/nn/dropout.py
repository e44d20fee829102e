"""Dropout that draws its mask cheaply."""

import torch
from torch import Tensor, nn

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
