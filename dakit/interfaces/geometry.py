"""How some rows lie beside each other, and what a few labels say about the rows around them."""

from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

# A small domain has few rows a class, and farther neighbours belong to other classes.
_ROWS_A_NEIGHBOUR = 8
_ROWS_A_CHUNK = 2000
_TINY = 1e-12


def principal_axes(centred: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """Up to `rank` directions, [width, rank], and the variance along each."""
    _, values, axes = torch.svd_lowrank(centred, min(rank, *centred.shape), niter=1)
    return axes, values.square() / len(centred)


class Geometry:
    """Rows along their `rank` principal axes, with each row's nearest `neighbours` by cosine.

    Axes and neighbours come from `max_rows` rows, drawn with torch's generator.
    """

    def __init__(
        self, features: Tensor, rank: int = 128, neighbours: int = 10, max_rows: int = 2000
    ) -> None:
        self._anchors = torch.randperm(len(features))[:max_rows].to(features.device)
        self._count = max(min(neighbours, len(self._anchors) // _ROWS_A_NEIGHBOUR), 1)
        self.mean = features.mean(0)
        centred = features - self.mean
        self.axes, self.variances = principal_axes(centred[self._anchors], rank)
        self.coordinates = centred @ self.axes
        self.column_variance = max(float(centred.square().mean()), _TINY)

    @cached_property
    def neighbours(self) -> Tensor:
        """[rows, neighbours] row numbers."""
        directions, found = F.normalize(self.coordinates), []
        anchors = directions[self._anchors].T
        for rows in torch.arange(len(directions), device=anchors.device).split(_ROWS_A_CHUNK):
            cosines = (directions[rows] @ anchors).masked_fill_(rows[:, None] == self._anchors, -2)
            found.append(self._anchors[cosines.topk(self._count).indices])
        return torch.cat(found)

    def around(self, values: Tensor) -> Tensor:
        """For each row, the mean of its neighbours' [rows, width] values."""
        return F.embedding_bag(self.neighbours, values.contiguous(), mode="mean")

    @cached_property
    def smoothed(self) -> Tensor:
        """Each row's direction, drawn towards its neighbours', so that clusters tighten."""
        own = found = F.normalize(self.coordinates)
        for _ in range(3):
            found = 0.8 * self.around(found) + 0.2 * own
        return unit_scale(found).double()

    def corrected(
        self, guesses: Tensor, rows: Tensor, truth: Tensor, noise: float = 1.0
    ) -> tuple[Tensor, Tensor]:
        """The [rows, width] `guesses`, corrected by the `truth` of a few `rows`.

        A Gaussian process on `smoothed`, the guesses and a constant regresses their errors. The
        second result has each of the few rows as the others predict it, without its own truth.
        """
        guesses, truth = guesses.double(), truth.double()
        level = guesses.new_ones(len(guesses), 1)
        basis = torch.cat([self.smoothed, unit_scale(guesses - guesses.mean(0)) / 2, level / 2], 1)
        known, errors = basis[rows], truth - guesses[rows]
        gram = known.T @ known + noise * torch.eye(basis.shape[1]).to(basis)
        influence = torch.linalg.solve(gram, known.T)
        fitted, leverage = guesses + basis @ (influence @ errors), (known * influence.T).sum(1)
        return fitted, truth - (truth - fitted[rows]) / (1 - leverage[:, None])


def unit_scale(rows: Tensor) -> Tensor:
    """The rows, scaled alike so that their mean squared length is 1."""
    return rows / rows.square().sum(1).mean().sqrt().clamp_min(_TINY)
