"""Turns [rows, classes] scores into the logits of a Gaussian mixture."""

import torch
from torch import Tensor

# A share of the mean variance, which keeps what hardly varies from being magnified.
_LEAST_VARIANCE = 0.01


def double_centred(scores: Tensor) -> Tensor:
    """Without what all rows have in common, or all classes."""
    scores = scores - scores.mean(0)
    return scores - scores.mean(1, keepdim=True)


def discriminant(scores: Tensor, members: Tensor, prior: float = 1.0) -> tuple[Tensor, Tensor]:
    """The affine map from double-centred scores to the log-posterior of a Gaussian mixture.

    `members` has each row's chance of each class. The log of the shares counts `prior` times.
    """
    counts = members.sum(0)
    means = members.T @ scores / (counts[:, None] + 1e-9)
    within = (scores.T @ scores - means.T * counts @ means) / len(scores)
    floor = _LEAST_VARIANCE * within.diagonal().mean() + 1e-9
    slopes = torch.linalg.solve(within + floor * torch.eye(len(within)).to(within), means.T)
    return slopes, prior * (counts + 1).log() - (means * slopes.T).sum(1) / 2
