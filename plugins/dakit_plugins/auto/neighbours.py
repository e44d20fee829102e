"""How well predicted classes follow the target's own clusters."""

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor

import dakit

# A small target has few rows a class, and farther neighbours belong to other classes.
_ROWS_A_NEIGHBOUR = 10


def nearest_neighbours(features: Tensor, count: int) -> Tensor:
    """[rows, neighbours] row numbers, by the cosine of the centred features."""
    directions = F.normalize(features - features.mean(0))
    cosines = (directions @ directions.T).fill_diagonal_(-torch.inf)
    return cosines.topk(max(min(count, len(features) // _ROWS_A_NEIGHBOUR), 1)).indices


def agreement(classes: Tensor, neighbours: Tensor) -> float:
    """Cohen's kappa between each row's class and its neighbours'. One class for all scores 0."""
    observed = (classes[neighbours] == classes[:, None]).double().mean()
    chance = (classes.bincount().double() / len(classes)).square().sum()
    return float((observed - chance) / (1 - chance)) if chance < 1 else 0.0


class NeighbourAgreement(dakit.Selector):
    """Scores how often a target row's `neighbours` nearest rows get its class, beyond chance.

    The score is Cohen's kappa on up to `max_rows` evenly spaced rows. It is high where class
    boundaries run between the target's clusters, and favours neither confidence nor equal shares.
    """

    uses_target = True

    def __init__(self, neighbours: PositiveInt = 20, max_rows: PositiveInt = 4000) -> None:
        self.neighbours, self.max_rows = neighbours, max_rows

    def score(self, candidate: dakit.Candidate) -> float:
        target = candidate.target
        rows = slice(None, None, -(-len(target.features) // self.max_rows))
        classes = candidate.probabilities(target)[rows].argmax(1)
        return agreement(classes, nearest_neighbours(target.features[rows], self.neighbours))
