"""Pretrained models, by hub name or folder, for any plugin that needs one."""

from dakit.hub.checkpoint import Checkpoint, file_digest
from dakit.hub.encoder import Pretrained, PretrainedEncoder
from dakit.hub.readability import refuse_unreadable, unreadable_share
from dakit.hub.stand_in import tiny_model
from dakit.hub.text_models import load_text_model, load_tokenizer

__all__ = [
    "Checkpoint",
    "Pretrained",
    "PretrainedEncoder",
    "file_digest",
    "load_text_model",
    "load_tokenizer",
    "refuse_unreadable",
    "tiny_model",
    "unreadable_share",
]
