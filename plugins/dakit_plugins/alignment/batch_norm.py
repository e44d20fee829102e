"""Adaptive batch normalisation."""

from copy import deepcopy
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch.nn.modules.batchnorm import _BatchNorm

import dakit

# The mean and variance of fewer rows would spell the rows out in the saved model.
_FEWEST_ROWS = 3


class AdaBn(dakit.Stage):
    """AdaBN (Li et al. 2016): batch normalisation takes the target's mean and variance.

    They are averaged over shuffled batches of at least `batch_size` of up to `max_rows` target
    rows, with dropout on, as the source's were. The model then suits the target, and no longer the
    source. It assumes that the domains have similar class shares.
    """

    def __init__(
        self,
        batch_size: Annotated[int, Field(ge=_FEWEST_ROWS)] = 64,
        max_rows: PositiveInt = 10_000,
    ) -> None:
        self.batch_size, self.max_rows = batch_size, max_rows

    def run(self, state: dakit.State) -> dakit.State:
        target = state.data.target
        rows = torch.randperm(len(target))[: self.max_rows].numpy()
        if len(rows) < _FEWEST_ROWS:
            raise dakit.UserError(
                f"adabn needs at least {_FEWEST_ROWS} target rows, and got {len(rows)}."
            )
        batches = np.array_split(rows, max(len(rows) // self.batch_size, 1))
        networks = [deepcopy(network) for network in state.networks]
        for network in networks:
            training = network.training
            momenta = {layer: layer.momentum for layer in _batch_norms(network.train())}
            for layer in momenta:
                layer.reset_running_stats()
                layer.momentum = None  # torch then keeps a plain average.
            with torch.no_grad():
                for batch in batches:
                    network(target.take(batch))
            for layer, momentum in momenta.items():
                layer.momentum = momentum
            network.train(training)
        return state.with_networks(networks)


def _batch_norms(network: dakit.Network) -> list[_BatchNorm]:
    """The layers that track statistics in training. A frozen encoder's do not."""
    layers = [module for module in network.modules() if isinstance(module, _BatchNorm)]
    if found := [layer for layer in layers if layer.training and layer.track_running_stats]:
        return found
    raise dakit.UserError(
        "adabn needs batch normalisation that is not frozen, and the encoder has none. Set "
        "`norm: batch` on `feedforward`, or wrap the encoder: {type: bottleneck, over: ENCODER}."
    )
