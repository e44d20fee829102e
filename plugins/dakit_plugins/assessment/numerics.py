"""Small fits on class scores that the assessors and the stages share."""

import torch
from torch import Tensor

# A share of the mean variance, which keeps what hardly varies from being magnified.
_LEAST_VARIANCE = 0.01
_LOG_FACTORS = (-7.0, 5.0)
_HALVINGS = 12


def double_centred(scores: Tensor) -> Tensor:
    """Without what all rows have in common, or all classes."""
    scores = scores - scores.mean(0)
    return scores - scores.mean(1, keepdim=True)


def discriminant(scores: Tensor, members: Tensor, prior: float = 1.0) -> tuple[Tensor, Tensor]:
    """The affine map from double-centred scores to the log-posterior of a Gaussian mixture.

    `members` has each row's chance of each class. The log of the shares counts `prior` times.
    """
    counts = members.sum(0)
    means = members.T @ scores / (counts[:, None] + 1e-3)
    within = (scores.T @ scores - means.T * counts @ means) / len(scores)
    floor = _LEAST_VARIANCE * scores.square().mean() + 1e-12
    slopes = torch.linalg.solve(within + floor * torch.eye(len(within)).to(within), means.T)
    return slopes, prior * (counts + 1).log() - (means * slopes.T).sum(1) / 2


def factor_for_confidence(logits: Tensor, confidence: float) -> float:
    """The factor on the logits at which the likeliest class has this chance on average."""
    low, high = _LOG_FACTORS
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        reached = (logits * torch.e**middle).softmax(1).amax(1).mean() >= confidence
        low, high = (low, middle) if reached else (middle, high)
    return float(torch.e**high)
