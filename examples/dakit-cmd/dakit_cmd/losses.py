import torch
from pydantic import PositiveInt
from torch import Tensor

import dakit


class CentralMoments(dakit.Alignment):
    """CMD (Zellinger et al. 2017): summed distances between means and higher central moments.

    It is defined on bounded features, so they pass through a sigmoid first.
    """

    properties = {"symmetric", "non-negative", "zero-on-equal"}

    def __init__(self, moments: PositiveInt = 5) -> None:
        super().__init__()
        self.orders = range(2, moments + 1)

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        gaps = self.moments(source.sigmoid()) - self.moments(target.sigmoid())
        return torch.linalg.vector_norm(gaps, dim=1).sum()

    def moments(self, rows: Tensor) -> Tensor:
        mean = rows.mean(0)
        return torch.stack([mean, *((rows - mean).pow(k).mean(0) for k in self.orders)])
