"""Pretrained models, by hub name or folder, for any plugin that needs one."""

from dakit.hub.loading import load_pretrained, model_identity

__all__ = ["load_pretrained", "model_identity"]
