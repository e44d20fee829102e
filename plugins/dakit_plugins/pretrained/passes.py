"""Runs a pretrained model on rows of unlike lengths, with little padding."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import dakit
from dakit.nn import Dense, Dropout

# In these, tokens meet only in the attention function, which transformers lets us replace.
_PACKABLE = {"bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta"}
_ATTENTION = "dakit_length_groups"
# One more group costs about as much as this many tokens of padding.
_TOKENS_A_PASS, _TOKENS_AN_ATTENTION = 150, 12
# oneDNN compiles a kernel for each new shape, so token counts are rounded up.
_BUCKET = 32


def length_groups(lengths: Any, most_padding: int = _TOKENS_A_PASS) -> Iterator[Any]:
    """Row numbers, in groups of like length."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        padding = np.cumsum(lengths[order[0]] - lengths[order])
        group, order = np.split(order, [padding.searchsorted(most_padding, side="right")])
        yield group


def speed_up(model: Any) -> None:
    """The same parameters, on the tuned paths."""
    from transformers import AttentionInterface

    for module in model.modules():
        if faster := {nn.Linear: Dense, nn.Dropout: Dropout}.get(type(module)):
            module.__class__ = faster
    if model.config.model_type in _PACKABLE:
        AttentionInterface.register(_ATTENTION, _attend)
        model.set_attn_implementation(_ATTENTION)


def last_states(model: Any, layout: dakit.Segments, inputs: dict[str, Tensor]) -> Tensor:
    """[tokens, width], given the model's inputs with one entry a token."""
    packed = model.config.model_type in _PACKABLE
    groups = list(length_groups(layout.lengths, _TOKENS_AN_ATTENTION if packed else _TOKENS_A_PASS))
    rows = np.concatenate(groups)
    longest = np.concatenate([np.full(len(group), layout.lengths[group[0]]) for group in groups])
    padded = dakit.Segments(longest, layout.device)
    # Padding repeats a row's last token, which the mask hides.
    ends = np.repeat(layout.offsets[rows + 1] - 1, longest)
    sources = layout.tensor(np.minimum(padded.ranges(layout.offsets[rows]), ends))
    inputs = {name: values[sources] for name, values in inputs.items()}
    masks = [dakit.Segments(layout.lengths[group], layout.device).mask for group in groups]
    mixed = dakit.product_dtype() == torch.bfloat16
    with torch.autocast("cuda" if sources.is_cuda else "cpu", torch.bfloat16, mixed):
        if packed:
            states = _in_one_pass(model, inputs, padded.positions, masks)
        else:
            states = _group_by_group(model, inputs, masks)
    places = layout.ranges(padded.offsets[rows.argsort()])
    return states.index_select(0, layout.tensor(places)).to(model.dtype)


def _group_by_group(model: Any, inputs: dict[str, Tensor], masks: Sequence[Tensor]) -> Tensor:
    parts = {name: values.split([m.numel() for m in masks]) for name, values in inputs.items()}
    states = []
    for number, mask in enumerate(masks):
        group = {name: part[number].unflatten(0, mask.shape) for name, part in parts.items()}
        states.append(model(**group, attention_mask=mask).last_hidden_state.flatten(0, 1))
    return torch.cat(states)


def _in_one_pass(
    model: Any, inputs: dict[str, Tensor], positions: Tensor, masks: Sequence[Tensor]
) -> Tensor:
    """All groups as one long row, so that each weight is read once."""
    # RoBERTa counts positions from after its padding piece.
    first = getattr(model.embeddings, "padding_idx", -1) + 1
    row = {
        name: torch.cat([values, values.new_zeros(-len(values) % _BUCKET, *values.shape[1:])])[None]
        for name, values in (inputs | {"position_ids": positions + first}).items()
    }
    return model(**row, group_masks=masks).last_hidden_state[0]


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    group_masks: Sequence[Tensor],
    scaling: float,
    **unused: Any,
) -> tuple[Tensor, None]:
    """Attention within each row. Its weights get no dropout, whose mask would cost as much."""
    sizes = [mask.numel() for mask in group_masks]
    sizes.append(query.shape[2] - sum(sizes))
    parts = [each.squeeze(0).transpose(0, 1).split(sizes) for each in (query, key, value)]
    outputs = []
    for mask, *group in zip(group_masks, *parts, strict=False):
        q, k, v = (each.unflatten(0, mask.shape).transpose(1, 2) for each in group)
        visible = mask[:, None, None] if len(mask) > 1 else None
        if q.is_cpu and q.dtype == torch.bfloat16:
            # In this format the fused kernel's backward pass takes three times as long.
            scores = (q * scaling) @ k.mT
            attended = (scores if visible is None else scores.where(visible, -1e30)).softmax(-1) @ v
        else:
            attended = F.scaled_dot_product_attention(q, k, v, visible, scale=scaling)
        outputs.append(attended.transpose(1, 2).flatten(0, 1))
    return torch.cat([*outputs, parts[2][-1]])[None], None
