"""The target's rows as the stages that learn from a few labels see them."""

from collections.abc import Sequence

import torch
from torch import Tensor

import dakit
from dakit_plugins.assessment.affine import Affine

FEWEST_ROWS = 10
"""A head that was fitted on fewer rows would nearly spell them out in the saved model."""


def head_logits(state: dakit.State, networks: Sequence[dakit.Network]) -> Tensor:
    """[heads of all the networks, target rows, width]"""
    return torch.cat([state.view(network, "target").head_logits for network in networks])


def geometry_of(state: dakit.State) -> dakit.Geometry:
    """That of the first encoder's own features."""
    return dakit.Geometry(state.features(state.networks[0].replaced(transforms=[])).target)


def affine_network(
    state: dakit.State, geometry: dakit.Geometry, weight: Tensor, bias: Tensor, heads: int = 1
) -> dakit.Network:
    """Gives `coordinates @ weight + bias`. It counts as `heads` members of a blend."""
    weight = (geometry.axes.double() @ weight).T
    head = Affine.of(weight, bias - weight @ geometry.mean.double())
    return dakit.Network(state.networks[0].encoder, [head] * heads)
