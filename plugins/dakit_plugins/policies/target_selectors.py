"""Ways to choose a checkpoint that look at the unlabelled target."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import PositiveFloat
from torch import Tensor

import dakit

_MOST_ROWS = 2000


class TargetSelector(dakit.Selector):
    uses_target = True


def _entropy(probabilities: Tensor) -> Tensor:
    return torch.special.entr(probabilities).sum(-1)


def _some(rows: Tensor) -> Tensor:
    """An even sample, where work grows faster than the rows."""
    return rows[:: -(-len(rows) // _MOST_ROWS)]


class TargetEntropy(TargetSelector):
    """The lowest mean entropy on the target. It favours a collapse to one class."""

    def score(self, candidate: dakit.Candidate) -> float:
        return -float(_entropy(candidate.probabilities(candidate.target)).mean())


class InformationMaximisation(TargetSelector):
    """The entropy of the mean target prediction, less the mean entropy: sure and varied."""

    def score(self, candidate: dakit.Candidate) -> float:
        probabilities = candidate.probabilities(candidate.target)
        return float(_entropy(probabilities.mean(0)) - _entropy(probabilities).mean())


class NeighbourhoodDensity(TargetSelector):
    """SND (Saito et al. 2021): the entropy of each target prediction's likeness to the others."""

    def __init__(self, temperature: PositiveFloat = 0.05) -> None:
        self.temperature = temperature

    def score(self, candidate: dakit.Candidate) -> float:
        predictions = F.normalize(_some(candidate.probabilities(candidate.target)))
        likeness = (predictions @ predictions.T / self.temperature).fill_diagonal_(-1e9)
        return float(_entropy(likeness.softmax(1)).mean())


class GroupAgreement(TargetSelector):
    """The macro-F1 of a group's target predictions against each peer's, averaged."""

    needs_peers = True

    def score(self, candidate: dakit.Candidate) -> float:
        ours, *theirs = (
            each.probabilities(each.target).argmax(1).cpu().numpy()
            for each in (candidate, *candidate.peers)
        )
        return float(np.mean([dakit.macro_f1(peer, ours) for peer in theirs]))


class ImportanceWeighted(TargetSelector):
    """Source validation error, with each row weighted by how much it looks like the target.

    The weights come from a logistic regression on the features (Sugiyama et al. 2007).
    """

    def score(self, candidate: dakit.Candidate) -> float:
        from sklearn.linear_model import LogisticRegression

        validation = candidate.validation
        rows = torch.cat([validation.features, _some(candidate.target.features)]).cpu().numpy()
        in_target = np.arange(len(rows)) >= len(validation.features)
        domains = LogisticRegression(class_weight="balanced", max_iter=500).fit(rows, in_target)
        weights = np.exp(domains.decision_function(rows[~in_target]).clip(-30, 30))
        wrong = candidate.probabilities(validation).argmax(1) != candidate.data.validation_labels
        return -self.risk(weights, wrong.cpu().numpy())

    def risk(self, weights: Any, errors: Any) -> float:
        return float(np.average(errors, weights=weights))


class DeepEmbeddedValidation(ImportanceWeighted):
    """DEV (You et al. 2019): importance weighting, with the weights as a control variate."""

    def risk(self, weights: Any, errors: Any) -> float:
        weighted = weights * errors
        covariance = np.cov(weighted, weights, bias=True)
        slope = covariance[0, 1] / max(covariance[1, 1], 1e-12)
        return float(weighted.mean() - slope * (weights.mean() - 1))
