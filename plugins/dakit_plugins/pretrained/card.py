"""The prefix and the pooling that a model's authors ask for."""

import re
from pathlib import Path
from typing import Literal

import dakit
from dakit.hub import Checkpoint

Pooling = Literal["mean", "cls", "max"]

# E5 states its prefix only in the prose of its card.
_E5_PREFIX = "query: "
_E5_NAME = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?", re.IGNORECASE)
_E5_ADVICE = f'Use "{_E5_PREFIX}" prefix if you want to use embeddings as features'
_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "cls": "cls",
    "cls_token": "cls",
    "max": "max",
    "max_tokens": "max",
}


def card_prefix(checkpoint: Checkpoint) -> str:
    """The sentence-transformers prompt for classification, or else the default one."""
    settings = checkpoint.settings("config_sentence_transformers.json")
    prompts = {name.lower(): prompt for name, prompt in (settings.get("prompts") or {}).items()}
    for name in ("classification", settings.get("default_prompt_name") or ""):
        if prompt := prompts.get(name.lower()):
            return prompt
    is_e5 = _E5_NAME.fullmatch(Path(checkpoint.name).name)
    return _E5_PREFIX if is_e5 or _E5_ADVICE in checkpoint.text("README.md") else ""


def card_pooling(checkpoint: Checkpoint) -> Pooling:
    """The sentence-transformers pooling; the mean for a model that has none."""
    settings = checkpoint.settings("1_Pooling/config.json")
    # Older files have a flag for each mode, and newer ones name it.
    flags = [name for name, chosen in settings.items() if chosen and "pooling_mode_" in name]
    asked = settings.get("pooling_mode") or [name.removeprefix("pooling_mode_") for name in flags]
    mode = asked if isinstance(asked, str) else " and ".join(asked) or "mean"
    if mode not in _POOLINGS:
        raise dakit.UserError(
            f"The model {checkpoint.name} asks for the pooling {mode}, which dakit does not have. "
            "Set `pooling` to mean, cls or max."
        )
    return _POOLINGS[mode]
