"""Loads a text model's tokenizer and weights, and refuses those that would give wrong results."""

import re
from typing import Any

import torch

from dakit.hub.checkpoint import Checkpoint
from dakit.utils.errors import UserError

_PROBE = "The soup was good."
_PROBE_PADDING = 9
# Rounding moves outputs by about 1e-6 of their size.
_MOST_LEAK = 1e-3


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    """A tokenizer of transformers that has a `backend_tokenizer`."""
    tokenizer = checkpoint.load("AutoTokenizer")
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise UserError(
            f"The tokenizer of {checkpoint.name} is Python code, which a run cannot save. "
            "Choose a model that has a tokenizer.json."
        )
    # Without its files, transformers builds a tokenizer of special tokens and a word boundary.
    pieces = set(tokenizer.get_vocab()) - set(tokenizer.all_special_tokens)
    if not any(character.isalnum() for piece in pieces for character in piece):
        raise UserError(
            f"The model {checkpoint.name} has no tokenizer files, so every word would be unknown. "
            "Add them with the tokenizer's save_pretrained."
        )
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.no_truncation()
    _split_special_spellings(tokenizer.backend_tokenizer, tokenizer.all_special_tokens)
    return tokenizer


def load_text_model(checkpoint: Checkpoint, tokenizer: Any, loader: str = "AutoModel") -> Any:
    """The model, if it fits its tokenizer and a row's output does not depend on its padding."""
    model = checkpoint.load_model(loader)
    inputs = tokenizer(_PROBE, return_tensors="pt")["input_ids"]
    if (pieces := len(tokenizer)) > (vectors := getattr(model.config, "vocab_size", pieces)):
        raise UserError(
            f"The tokenizer of {checkpoint.name} has {pieces} pieces, and its model {vectors}. "
            "Give a folder whose tokenizer belongs to its model."
        )
    try:
        with torch.no_grad():
            model(input_ids=inputs)
    except (AttributeError, TypeError, ValueError) as error:
        raise UserError(
            f"The model {checkpoint.name} ({model.config.model_type}) needs more than a text as "
            "its input. Choose a BERT-like model."
        ) from error
    if not model.config.is_encoder_decoder and _sees_padding(model, inputs):
        raise UserError(
            f"In {checkpoint.name} ({model.config.model_type}), padding reaches the real tokens, "
            "so a row's result would depend on the rest of its batch. Choose another model."
        )
    return model


@torch.no_grad()
def _sees_padding(model: Any, inputs: torch.Tensor) -> bool:
    length = inputs.shape[1]
    padded = torch.cat([inputs, inputs[:, 1:2].repeat(1, _PROBE_PADDING)], 1)
    alone, beside = (
        model.base_model(input_ids=ids, attention_mask=(torch.arange(ids.shape[1]) < length)[None])
        for ids in (inputs, padded)
    )
    return bool((beside[0][:, :length] - alone[0]).norm() > _MOST_LEAK * alone[0].norm())


def _split_special_spellings(backend: Any, special_tokens: list[str]) -> None:
    """A unigram vocabulary holds "</s>" as a piece, which a user's text must not turn into."""
    from tokenizers import Regex, models, pre_tokenizers

    if isinstance(backend.model, models.Unigram):
        starts = "|".join(f"{re.escape(s[0])}(?={re.escape(s[1:])})" for s in special_tokens)
        steps = [backend.pre_tokenizer, pre_tokenizers.Split(Regex(starts), "isolated")]
        backend.pre_tokenizer = pre_tokenizers.Sequence([step for step in steps if step])
