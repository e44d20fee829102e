"""Affine parts, whose tensors other stages find."""

from dataclasses import replace
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

import dakit

_RIDGE = 1e-6


class Affine(dakit.FittedHead):
    """An affine map that another stage has found. On its own, it fits least squares."""

    weight: Tensor
    bias: Tensor

    @classmethod
    def of(cls, weight: Tensor, bias: Tensor) -> Self:
        head = cls()
        head.spec = {"type": "affine"}
        head.keep(weight=weight.float().contiguous(), bias=bias.float())
        return head

    def fit(self, features: dakit.Features) -> None:
        labels, classes = features.labels, features.classes
        wanted = F.one_hot(labels, classes) if classes else labels.view(len(labels), -1)
        weight, bias = _least_squares(features.source, wanted)
        self.keep(weight=weight.float(), bias=bias.float())

    def forward(self, features: Tensor) -> Tensor:
        return F.linear(features, self.weight, self.bias)


class AffineHeads(dakit.Stage):
    """Replaces heads that gradient descent trained by the `affine` head nearest to their mean.

    A linear head predicts the same afterwards. Stages that correct a fitted head can follow.
    """

    @torch.no_grad()
    def run(self, state: dakit.State) -> dakit.State:
        return replace(state, networks=[_with_fitted_head(state, n) for n in state.networks])


def _with_fitted_head(state: dakit.State, network: dakit.Network) -> dakit.Network:
    if len(network.heads) == 1 and isinstance(network.heads[0], dakit.FittedHead):
        return network
    views = state.views(network.replaced(calibrations=[]))
    features, logits = torch.cat([v.features for v in views]), torch.cat([v.logits for v in views])
    return network.replaced(heads=[Affine.of(*_least_squares(features, logits))])


def _least_squares(rows: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    rows, wanted = rows.double(), wanted.double()
    centred = rows - (mean := rows.mean(0))
    gram = centred.T @ centred
    gram.diagonal().add_(_RIDGE * gram.diagonal().mean() + 1e-12)
    weight = torch.linalg.solve(gram, centred.T @ wanted).T
    return weight, wanted.mean(0) - weight @ mean


class Rescale(dakit.Calibration):
    """Multiplies the logits and adds to them, as another stage has found. Alone, it is idle."""

    uses_target = needs_classes = False
    scale: Tensor
    shift: Tensor

    @classmethod
    def after(cls, network: dakit.Network, scale: float, shift: Tensor) -> dakit.Network:
        """The network, with one more calibration."""
        rescale = cls()
        rescale.keep(scale=shift.new_tensor(scale).float(), shift=shift.float())
        return network.replaced(calibrations=[*network.calibrations, rescale])

    def fit(self, logits: dakit.Features, shares: Tensor | None) -> None:
        self.keep(scale=logits.source.new_ones(()), shift=logits.source.new_zeros(()))

    def forward(self, logits: Tensor, target: bool) -> Tensor:
        return self.scale * logits + self.shift
