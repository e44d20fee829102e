"""Small networks on feature vectors."""

from torch import nn


def feedforward(
    inputs: int, hidden: int | None, outputs: int, output_bias: bool = True
) -> nn.Module:
    """One hidden ReLU layer, or a linear map where `hidden` is None."""
    layers = [] if hidden is None else [nn.Linear(inputs, hidden), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(hidden or inputs, outputs, output_bias))
