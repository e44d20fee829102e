"""Moves a model that was built elsewhere onto this package's faster layers."""

from torch import nn

from dakit.nn.dropout import Dropout
from dakit.nn.products import Dense

_TUNED: dict[type, type] = {nn.Linear: Dense, nn.Dropout: Dropout}


def use_tuned_layers(model: nn.Module) -> None:
    """Change one model's linear and dropout layers in place. Its parameters keep their names."""
    for module in model.modules():
        module.__class__ = _TUNED.get(type(module), type(module))
