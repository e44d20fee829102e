"""A transformer for export: padded inputs, and the script that makes them from texts."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from tokenizers import Tokenizer, normalizers
from torch import Tensor, nn

import dakit
from dakit_plugins.pretrained.pieces import Pieces
from dakit_plugins.pretrained.pipeline import Pipeline

# Few tokens at a time keep a layer's states in the processor's cache.
_TOKENS_A_BATCH, _TEXTS_A_CALL = 384, 2000
Batches = Iterator[tuple[Any, dict[str, Any]]]


def exportable(model: Any, pieces: Pieces, kind: str) -> dakit.Exportable:
    module = _Pooled(model, pieces.pooling)
    settings: dict[str, Any] = {"opening": pieces.opening, "closing": pieces.closing}
    settings["room"] = pieces.room
    if kind == "aspects":
        has_segments = getattr(model.config, "type_vocab_size", 0) > 1
        segment = pieces.second_segment if has_segments else None
        settings |= {"between": pieces.between, "segment": segment, "space": pieces.space}
        script = dakit.Script(
            aspect_batches, settings, {"tokenizer.json": pieces.tokenizer.to_str()}
        )
        note = f"There are no files for {Pipeline.name}: it cannot mark where an aspect stands."
        return dakit.Exportable(module, script, padded=True, notes=[note])
    files = {"tokenizer.json": _with_prefix(pieces)}
    script = dakit.Script(
        document_batches, settings | {"head": int(pieces.room * pieces.options.start_share)}, files
    )
    return dakit.Exportable(module, script, padded=True, native=Pipeline(model, pieces))


class _Pooled(nn.Module):
    def __init__(self, model: Any, pooling: str) -> None:
        super().__init__()
        self.model, self.pooling = model, pooling

    def forward(
        self, attention_mask: Tensor, aspect_mask: Tensor | None = None, **inputs: Tensor
    ) -> Tensor:
        states = self.model(**inputs, attention_mask=attention_mask).last_hidden_state
        if self.pooling == "cls":
            return states[:, 0]
        if self.pooling == "max":
            return states.masked_fill(attention_mask[..., None] == 0, -np.inf).amax(1)
        weights = (attention_mask if aspect_mask is None else aspect_mask).to(states.dtype)
        return (weights[:, None] @ states)[:, 0] / weights.sum(1, keepdim=True)


def _with_prefix(pieces: Pieces) -> str:
    """The tokenizer as JSON. It adds the prefix itself, so that any program can use it as it is."""
    tokenizer = Tokenizer.from_str(pieces.tokenizer.to_str())
    if pieces.space:
        steps = [normalizers.Prepend(pieces.space), tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([step for step in steps if step])
    ends = {"opening": pieces.opening, "closing": pieces.closing}
    opening, closing = ({"SpecialToken": {"id": name, "type_id": 0}} for name in ends)
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    template = {
        "type": "TemplateProcessing",
        "single": [opening, first, closing],
        "pair": [opening, first, second, closing],
        "special_tokens": {
            name: {"id": name, "ids": ids, "tokens": list(map(tokenizer.id_to_token, ids))}
            for name, ids in ends.items()
        },
    }
    return json.dumps(json.loads(tokenizer.to_str()) | {"post_processor": template})


@lru_cache(maxsize=1)
def _tokenizer(saved: str) -> Tokenizer:
    tokenizer = Tokenizer.from_str(saved)
    # A user's "[SEP]" is text.
    tokenizer.encode_special_tokens = True
    return tokenizer


def document_batches(
    rows: Mapping[str, Any],
    tokenizer: str,
    opening: list[int],
    closing: list[int],
    room: int,
    head: int,
) -> Batches:
    """A text of over `room` tokens keeps `head` from its start, and the rest from its end."""
    for start in range(0, len(rows["texts"]), _TEXTS_A_CALL):
        texts, lines = rows["texts"][start : start + _TEXTS_A_CALL], []
        for text in _tokenizer(tokenizer).encode_batch_fast(texts, add_special_tokens=False):
            ids = text.ids
            kept = ids[:head] + ids[head - room :] if len(ids) > room else ids
            lines.append({"input_ids": opening + kept + closing})
        yield from _padded(lines, start)


def aspect_batches(
    rows: Mapping[str, Any],
    tokenizer: str,
    opening: list[int],
    between: list[int],
    closing: list[int],
    room: int,
    segment: int | None,
    space: str,
) -> Batches:
    """A window of the text around the aspect, which `aspect_mask` marks; then the aspect again."""
    for start in range(0, len(rows["texts"]), _TEXTS_A_CALL):
        texts, lines = [space + text for text in rows["texts"][start : start + _TEXTS_A_CALL]], []
        encoded = _tokenizer(tokenizer).encode_batch(texts, add_special_tokens=False)
        for row, text in enumerate(encoded, start):
            ids = text.ids or closing[:1]
            first, stop = _covering(text.offsets or [(0, 0)], rows["aspects"][row], len(space))
            size = stop - first
            if size > (limit := room - len(between) - size):
                raise dakit.UserError(f"Row {row + 1} cannot be predicted: the aspect is too long.")
            begin = max(min(first - (limit - size) // 2, len(ids) - limit), 0)
            window, again = (
                opening + ids[begin : begin + limit] + between,
                ids[first:stop] + closing,
            )
            marks = [0] * (len(opening) + first - begin) + [1] * size
            lines.append({"input_ids": window + again, "aspect_mask": marks})
            if segment is not None:
                lines[-1]["token_type_ids"] = [0] * len(window) + [segment] * len(again)
        yield from _padded(lines, start)


def _covering(offsets: list[tuple[int, int]], span: tuple[int, int], shift: int) -> tuple[int, int]:
    """The first of the tokens that cover a span of characters, and the one after the last."""
    first = bisect_right(offsets, span[0] + shift, key=lambda token: token[1])
    first = min(first, len(offsets) - 1)
    return first, max(bisect_left(offsets, span[1] + shift, key=lambda token: token[0]), first + 1)


def _padded(lines: list[dict[str, list[int]]], start: int) -> Batches:
    """Rows of like length go together, so that there is little padding."""
    lengths = np.array([len(line["input_ids"]) for line in lines])
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        rows, order = np.split(order, [max(_TOKENS_A_BATCH // longest, 1)])
        inputs = {name: np.zeros((len(rows), longest), np.int64) for name in lines[0]}
        for place, row in enumerate(rows):
            for name, values in lines[row].items():
                inputs[name][place, : len(values)] = values
        mask = np.arange(longest) < lengths[rows, None]
        yield start + rows, inputs | {"attention_mask": mask.astype(np.int64)}
