"""Runs a model that is being trained on rows of unlike lengths, with little padding."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

import dakit
from dakit.nn import mixed_precision
from dakit_plugins.pretrained.blocks import Block

# One more group costs about as much as this many tokens of padding.
_TOKENS_A_PASS, _TOKENS_AN_ATTENTION = 150, 12
# oneDNN compiles a kernel for each new shape, so token counts are rounded up.
_BUCKET = 32


def length_groups(lengths: Any, most_padding: int = _TOKENS_A_PASS) -> Iterator[Any]:
    """Row numbers, in groups of like length, the longest first."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        padding = np.cumsum(lengths[order[0]] - lengths[order])
        group, order = np.split(order, [padding.searchsorted(most_padding, side="right")])
        yield group


class _PaddedGroups:
    """The rows in groups of like length, each padded to its longest, end to end."""

    def __init__(self, layout: dakit.Segments, most_padding: int) -> None:
        groups = list(length_groups(layout.lengths, most_padding))
        rows = np.concatenate(groups)
        longest = np.concatenate([np.full(len(g), layout.lengths[g[0]]) for g in groups])
        padded = dakit.Segments(longest)
        # Padding repeats a row's last token, which the mask hides.
        ends = np.repeat(layout.offsets[rows + 1] - 1, longest)
        self.sources = layout.tensor(np.minimum(padded.ranges(layout.offsets[rows]), ends))
        """The token at each padded place."""
        self.places = layout.tensor(layout.ranges(padded.offsets[rows.argsort()]))
        """The padded place of each token."""
        self.masks = [dakit.Segments(layout.lengths[g], layout.device).mask for g in groups]
        self.sizes = [mask.numel() for mask in self.masks]


def precision_for(model: Any) -> torch.autocast:
    # DeBERTa's attention mask holds a number that bfloat16 cannot.
    return mixed_precision(model.device, allowed=model.config.model_type != "deberta")


def through_model(model: Any, layout: dakit.Segments, inputs: dict[str, Tensor]) -> Tensor:
    """[tokens, width], by transformers' own forward pass, given inputs with one entry a token."""
    groups, states = _PaddedGroups(layout, _TOKENS_A_PASS), []
    parts = {name: values[groups.sources].split(groups.sizes) for name, values in inputs.items()}
    with precision_for(model):
        for number, mask in enumerate(groups.masks):
            group = {name: part[number].unflatten(0, mask.shape) for name, part in parts.items()}
            states.append(model(**group, attention_mask=mask).last_hidden_state.flatten(0, 1))
    return torch.cat(states).index_select(0, groups.places).to(model.dtype)


def through_blocks(blocks: Sequence[Block], layout: dakit.Segments, states: Tensor) -> Tensor:
    """[tokens, width] to the same. All groups run at once, so that each weight is read once."""
    groups, dtype = _PaddedGroups(layout, _TOKENS_AN_ATTENTION), states.dtype
    states = states.index_select(0, F.pad(groups.sources, (0, -len(groups.sources) % _BUCKET)))
    with mixed_precision(layout.device):
        for block in blocks:
            attended = block.attention_dropout(block.merge(_attend(block, states, groups)))
            states = block.attention_norm(states + attended)
            change = block.reduce(block.activation(block.expand(states)))
            states = block.norm(states + block.dropout(change))
    return states.index_select(0, groups.places).to(dtype)


def _attend(block: Block, states: Tensor, groups: _PaddedGroups) -> Tensor:
    """Attention within each row. Its weights get no dropout, whose mask would cost as much."""
    sizes = [*groups.sizes, len(states) - sum(groups.sizes)]
    parts = [layer(states).split(sizes) for layer in (block.query, block.key, block.value)]
    outputs = []
    for mask, *group in zip(groups.masks, *parts, strict=False):
        q, k, v = (each.view(*mask.shape, block.heads, -1).transpose(1, 2) for each in group)
        attended = attention(q, k, v, mask[:, None, None] if len(mask) > 1 else None)
        outputs.append(attended.transpose(1, 2).reshape(mask.numel(), -1))
    return torch.cat([*outputs, parts[2][-1]])


def attention(query: Tensor, key: Tensor, value: Tensor, visible: Tensor | None = None) -> Tensor:
    """softmax(Q K' / sqrt(d)) V (Vaswani et al. 2017)."""
    if not (query.is_cpu and query.dtype == torch.bfloat16):
        return F.scaled_dot_product_attention(query, key, value, visible)
    # In this format the fused kernel is slower, by three times in the backward pass.
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    return (scores if visible is None else scores.where(visible, -1e30)).softmax(-1) @ value
