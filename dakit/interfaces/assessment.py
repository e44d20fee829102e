"""The interface of judging predictions without labels, and without the source's rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from dakit.interfaces.component import Component
from dakit.interfaces.geometry import Geometry


@dataclass(frozen=True)
class SourceSummary:
    """The source's features as one Gaussian a group, with one covariance. It holds no row.

    The groups are the classes or, in regression, bands of the label.
    """

    counts: Tensor
    """[groups]: the number of training rows."""
    means: Tensor
    """[groups, width]"""
    factors: Tensor
    """[rank, width]. The covariance is `factors.T @ factors + variances.diag()`."""
    variances: Tensor
    levels: Tensor
    """[2, width]: the lower and higher value of each column that has no third; else NaN."""
    values: Tensor
    """[groups]: each band's mean label. It is empty if the groups are classes."""
    weight: Tensor
    """With `bias`, the *reference*: a calibrated linear discriminant that saw only the source."""
    bias: Tensor
    threshold: Tensor
    """The reference is less confident than this on as many validation rows as it gets wrong."""

    @property
    def mean(self) -> Tensor:
        return self.counts.to(self.means) @ self.means / self.counts.sum()

    def logits(self, features: Tensor) -> Tensor:
        """The reference's [rows, groups] logits, as if the groups were of one size."""
        return (features @ self.weight.T + self.bias).double()

    def outputs(self, features: Tensor) -> Tensor:
        """The reference's [rows, classes] probabilities, or its [rows, 1] numbers."""
        chances = self.logits(features).softmax(1)
        return chances @ self.values[:, None] if len(self.values) else chances

    def shift(self, features: Tensor) -> float:
        """How far these rows' mean lies from the source's, in typical rows' distances from it.

        What chance would give for so few rows is taken off.
        """
        shares = self.counts / self.counts.sum()
        between = shares @ (self.means - self.mean).square().sum(1)
        spread = (between + self.factors.square().sum() + self.variances.sum()).clamp_min(1e-12)
        gap = (features.mean(0) - self.mean).square().sum() / spread
        return float((gap - 1 / len(features) - 1 / self.counts.sum()).clamp_min(0).sqrt())

    def draw(self, groups: Tensor) -> Tensor:
        """Synthetic features of these groups, from torch's generator.

        A column of two values keeps to them, as the columns of a category must.
        """
        noise = torch.randn(len(groups), len(self.factors)) @ self.factors
        noise += torch.randn_like(noise) * self.variances.sqrt()
        # The groups' means are known, so chance need not blur them.
        sums, sizes = torch.zeros_like(self.means).index_add_(0, groups, noise), groups.bincount()
        noise -= sums[groups] / sizes[groups, None]
        rows, two = self.means[groups] + noise, self.levels[0].isfinite()
        low, high = self.levels[:, two]
        ranks = torch.special.ndtr(-noise / noise.std(0, correction=0).clamp_min(1e-12))[:, two]
        rows[:, two] = high.where(ranks * (high - low) < self.means[groups][:, two] - low, low)
        return rows


@dataclass(frozen=True)
class Evidence:
    """Some rows of a new domain, on the CPU. It has no field for their labels."""

    features: Tensor
    """The encoder's own, before any transform."""
    outputs: Tensor
    """The model's [rows, classes] probabilities, or its [rows, 1] numbers."""
    source: SourceSummary

    @property
    def classes(self) -> int:
        """0 in regression."""
        return 0 if len(self.source.values) else self.outputs.shape[1]

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(self.features)

    @cached_property
    def predictions(self) -> Tensor:
        """The outputs without their confidence: 1 for the predicted class, and 0 for the others."""
        if not self.classes:
            return self.outputs
        return torch.eye(self.classes).to(self.outputs)[self.outputs.argmax(1)]

    @cached_property
    def centred(self) -> Tensor:
        """The features, moved so that their mean is that of the source's groups."""
        return self.features - self.features.mean(0) + self.source.means.mean(0)


class Assessor(Component, ABC):
    """Gives a second opinion on each row, against which a model's predictions are judged.

    The estimated accuracy is the mean chance that all assessors give to the predicted classes.
    """

    weight = 1.0
    """How much its opinion counts in that mean."""

    @abstractmethod
    def opinion(self, evidence: Evidence) -> Tensor:
        """Shaped like `evidence.outputs`: each class's chance of being the row's, or its number.

        Self-training inflates a model's confidence, so do not take its word for itself.
        """
