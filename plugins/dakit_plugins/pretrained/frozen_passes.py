"""Runs frozen layers so that a row's states do not depend on the other rows, even by rounding.

A cached row then equals one that is computed again, whatever its batch. Kernels round by the shapes
they are given, so each kernel here sees a shape that is fixed, or that only the row decides.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import dakit
from dakit.nn import product
from dakit_plugins.pretrained.blocks import Block
from dakit_plugins.pretrained.passes import attention, length_groups, precision_for

# On the CPU, products of this many tokens run at the full rate, and stay in the processor's cache.
_TILE_TOKENS = {"cpu": 256}
_DEVICE_TILE_TOKENS, _SMALLEST_TILE = 4096, 32
_LENGTH_STEP = 8
# From this length on, attention is worth a call for each row.
_LONG_ROW = 96


class _Product:
    """Linear layers side by side, with their weights cast once."""

    def __init__(self, dtype: torch.dtype, *layers: nn.Linear) -> None:
        weights = [layer.weight.to(dtype) for layer in layers]
        self.weight = torch.cat(weights) if len(weights) > 1 else weights[0]
        self.bias = torch.cat([layer.bias.to(dtype) for layer in layers])

    def __call__(self, inputs: Tensor) -> Tensor:
        return product(inputs.to(self.weight.dtype), self.weight, self.bias)


@torch.no_grad()
def through_frozen_blocks(
    blocks: Sequence[Block], layout: dakit.Segments, states: Tensor, whole_tiles: bool
) -> Tensor:
    """[tokens, width] to the same, with no padding: rows of one length attend together.

    Without `whole_tiles`, a few tokens get a smaller tile, which is faster and may round otherwise.
    """
    groups = list(length_groups(layout.lengths, most_padding=0))
    rows = np.concatenate(groups)
    order = layout.tensor(dakit.Segments(layout.lengths[rows]).ranges(layout.offsets[rows]))
    shapes = [(len(group), int(layout.lengths[group[0]])) for group in groups]
    size = _tile_tokens(layout)
    if not whole_tiles:
        size = min(size, layout.total + -layout.total % _SMALLEST_TILE)
    tiles = list(states.index_select(0, F.pad(order, (0, -len(order) % size))).split(size))
    dtype = dakit.product_dtype() if states.dtype == torch.float32 else states.dtype
    projected = states.new_empty(len(tiles) * size, 3 * states.shape[1], dtype=dtype)
    attended = states.new_zeros(len(tiles) * size, states.shape[1], dtype=dtype)
    for block in blocks:
        project = _Product(dtype, block.query, block.key, block.value)
        for tile, place in zip(tiles, projected.split(size), strict=True):
            place.copy_(project(tile))
        _attend(projected, attended, shapes, block.heads)
        merge, expand, reduce = (
            _Product(dtype, layer) for layer in (block.merge, block.expand, block.reduce)
        )
        for number, part in enumerate(attended.split(size)):
            tile = block.attention_norm(tiles[number].add_(merge(part)))
            tiles[number] = block.norm(tile.add_(reduce(block.activation(expand(tile)))))
    return torch.empty_like(states).index_copy_(0, order, torch.cat(tiles)[: len(order)])


def _attend(projected: Tensor, out: Tensor, shapes: Sequence[tuple[int, int]], heads: int) -> None:
    start = 0
    for rows, length in shapes:
        span = slice(start, start := start + rows * length)
        q, k, v = projected[span].view(rows, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
        place = out[span].view(rows, length, heads, -1).transpose(1, 2)
        if q.is_cpu and length >= _LONG_ROW:
            for row in (slice(number, number + 1) for number in range(rows)):
                place[row] = attention(q[row], k[row], v[row])
        else:
            # The fused kernel treats each row alone.
            place.copy_(F.scaled_dot_product_attention(q, k, v))


@torch.no_grad()
def through_frozen_model(model: Any, layout: dakit.Segments, inputs: dict[str, Tensor]) -> Tensor:
    """[tokens, width], by transformers' own forward pass, in batches that are filled to a shape."""
    states = torch.empty(
        layout.total, model.config.hidden_size, dtype=model.dtype, device=layout.device
    )
    # RoBERTa counts positions from 2.
    most = getattr(model.config, "max_position_embeddings", np.inf) - 2
    padded = np.minimum(layout.lengths + -layout.lengths % _LENGTH_STEP, most).astype(np.int64)
    for length in np.unique(padded).tolist():
        alike, size = np.flatnonzero(padded == length), max(_tile_tokens(layout) // length, 1)
        for start in range(0, len(alike), size):
            rows = np.resize(alike[start : start + size], size)[:, None]
            last = layout.lengths[rows] - 1
            sources = layout.tensor(layout.offsets[rows] + np.minimum(np.arange(length), last))
            mask = np.arange(length) <= last
            with precision_for(model):
                group = {name: values[sources] for name, values in inputs.items()}
                output = model(**group, attention_mask=layout.tensor(mask)).last_hidden_state
            real = layout.tensor(np.flatnonzero(mask[: len(alike) - start]))
            states[sources.flatten()[real]] = output.flatten(0, 1)[real].to(states.dtype)
    return states


def _tile_tokens(layout: dakit.Segments) -> int:
    return _TILE_TOKENS.get(layout.device.type, _DEVICE_TILE_TOKENS)
