"""A gated convolutional encoder."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

import dakit
from dakit.nn import Dense
from dakit_plugins.words.aspects.base import AspectEncoder, aspect_tokens

_WIDTHS = (3, 4, 5)


def windows(
    items: Tensor, layout: dakit.Segments, width: int, counts: dakit.Segments, start: int = 0
) -> Tensor:
    """Each row's first windows from `start` on, flattened. Outside its row a window holds zeros."""
    places = counts.ranges(np.full(len(counts), start))[:, None] + np.arange(width)
    lengths, offsets = (
        np.repeat(values, counts.lengths)[:, None]
        for values in (layout.lengths, layout.offsets[:-1])
    )
    index = np.where((places >= 0) & (places < lengths), places + offsets, len(items))
    gathered = F.pad(items, (0, 0, 0, 1)).index_select(0, layout.tensor(index.ravel()))
    return gathered.view(counts.total, -1)


class GatedConvolution(AspectEncoder):
    """GCAE (Xue and Li 2018): max over windows of tanh(conv) * ReLU(conv' + V aspect)."""

    def __init__(self, filters: PositiveInt = 100, **options: Any) -> None:
        super().__init__(**options)
        self.filters = filters

    def build(self, inputs: int) -> None:
        self.width = inputs
        self.aspect = nn.Linear(3 * inputs, self.filters)
        self.gate = nn.Linear(self.filters, self.filters, bias=False)
        self.convolutions = nn.ModuleList(Dense(k * inputs, 2 * self.filters) for k in _WIDTHS)

    def token_states(self, batch: dakit.Batch) -> dict[str, Tensor]:
        vectors = self.embed(batch)
        return {"vectors": vectors, "states": vectors}

    def pool(self, batch: dakit.Batch, tokens: dict[str, Tensor]) -> dakit.Encoding:
        vectors, aspects = aspect_tokens(batch, tokens["vectors"])
        gate = self.gate(aspects.max(self.aspect(windows(vectors, aspects, 3, aspects, -1)).relu()))
        padded, pooled = np.maximum(batch.layout.lengths, max(_WIDTHS)), []
        for width, convolution in zip(_WIDTHS, self.convolutions, strict=True):
            counts = dakit.Segments(padded - width + 1, batch.layout.device)
            outputs = convolution(windows(tokens["states"], batch.layout, width, counts))
            content, opening = outputs.chunk(2, 1)
            pooled.append(counts.max(content.tanh() * (opening + counts.spread(gate)).relu()))
        return dakit.Encoding(torch.cat(pooled, 1), tokens)
