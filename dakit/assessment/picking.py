"""Draws rows to label with known chances, so that their labels both teach and measure."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dakit.assessment.observation import Opinions
from dakit.interfaces.geometry import principal_axes

Array = NDArray[Any]
# This share of the chances is spread evenly, so that no row's weight in an estimate is large.
_EVEN = 0.5
_PATH_WIDTH = 24
_STOPS_A_ROW = 2


@dataclass(frozen=True)
class Lottery:
    """Pivotal sampling (Deville and Tillé 1998) along a path on which like rows lie together.

    Neighbours on the path are seldom both drawn, so a draw is varied.
    """

    path: Array
    chances: Array
    """Each row's chance of being drawn. They sum to the number of rows in a draw."""

    @classmethod
    def of(cls, opinions: Opinions, copies: Array, count: int) -> Self:
        """Each observed row stands for so many `copies`. `count` is at most the rows."""
        wanted = copies * (_EVEN + (1 - _EVEN) * _interest(opinions))
        places = opinions.evidence.geometry.smoothed[:, :_PATH_WIDTH]
        if opinions.evidence.classes:
            places = torch.cat([places, opinions.consensus], 1)
        stop = max(len(copies) // (_STOPS_A_ROW * count), 2)
        return cls(_path(places, torch.arange(len(copies)), stop).numpy(), _capped(wanted, count))

    def draw(self, random: np.random.Generator) -> Array:
        """In a random order, so that the first few rows are a fair draw too."""
        drawn, holder, held = [], -1, 0.0
        steps = self.path.tolist(), self.chances[self.path].tolist(), random.random(len(self.path))
        for row, chance, luck in zip(*steps, strict=True):
            # Two neighbours duel: one takes as much of their joint chance as it can hold.
            if (joint := held + chance) < 1:
                holder, held = row if luck * joint < chance else holder, joint
            elif chance >= 1 or luck * (2 - joint) >= 1 - chance:
                drawn.append(row)
                held = joint - 1
            else:
                drawn.append(holder)
                holder, held = row, joint - 1
        # Rounding may leave the last chance just short of 1.
        return random.permutation(drawn + [holder] * (held > 0.5))


def _interest(opinions: Opinions) -> Array:
    """How likely each prediction is to be wrong, more so in a rare class. The mean is 1."""
    predictions = opinions.evidence.predictions
    if opinions.evidence.classes:
        sizes = predictions @ predictions.sum(0)
        found = (1 - (opinions.consensus * predictions).sum(1)).clamp_min(0) / sizes.sqrt()
    else:
        found = (opinions.each - predictions).square().mean((0, 2)).sqrt()
    return ((found + 1e-12) / (found + 1e-12).mean()).numpy()


def _capped(wanted: Array, count: int) -> Array:
    """In proportion to `wanted` and summing to `count`, but none above 1."""
    certain = np.zeros(len(wanted), bool)
    while not certain.all():
        chances = np.where(certain, 1, wanted * (count - certain.sum()) / wanted[~certain].sum())
        if chances.max() <= 1:
            return chances
        certain = chances >= 1
    return certain.astype(float)


def _path(places: Tensor, rows: Tensor, stop: int) -> Tensor:
    """The rows, split again and again across their main direction until `stop` are left."""
    if len(rows) <= stop:
        return rows
    centred = places[rows] - places[rows].mean(0)
    along, order = (centred @ principal_axes(centred, 4)[0][:, 0]).sort(stable=True)
    cut = int((along < 0).sum().clamp(max(len(rows) // 10, 1), len(rows) * 9 // 10))
    return torch.cat([_path(places, rows[part], stop) for part in (order[:cut], order[cut:])])
