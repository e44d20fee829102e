"""Draws rows at random, and weights them by their class."""

import torch
from torch import Tensor


def sample(rows: int, at_most: int) -> Tensor:
    """Row numbers in a random order, from torch's seeded generator."""
    return torch.randperm(rows)[:at_most]


def sample_by_class(labels: Tensor, at_most: int) -> Tensor:
    """Row numbers taken from each class in turn, so that a rare class keeps all its rows."""
    order = torch.randperm(len(labels))
    shuffled, by_class = labels.cpu()[order].sort(stable=True)
    turn = torch.arange(len(labels)) - torch.searchsorted(shuffled, shuffled)
    return order[by_class[turn.argsort(stable=True)[:at_most]]]


def balancing_weights(labels: Tensor) -> Tensor:
    """Row weights that sum to 1, and give each class that is present the same total."""
    weights = 1 / labels.bincount()[labels]
    return weights / weights.sum()
