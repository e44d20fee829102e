"""Linear heads that are solved for."""

from abc import abstractmethod

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import PositiveFloat
from torch import Tensor, nn

import dakit
from dakit import Share
from dakit.nn import Array, as_array, tensor_like
from dakit_plugins.direct.regression import Design, solve_logistic, solve_ridge


class LinearFit(dakit.FittedHead):
    """An affine map, whose weights a later stage of gradient descent can go on training."""

    weight: Tensor
    bias: Tensor

    def __init__(
        self, strength: PositiveFloat | None = None, balance: Share = 0.0, standardise: bool = False
    ) -> None:
        super().__init__()
        self.strength, self.balance, self.standardise = strength, balance, standardise

    @abstractmethod
    def solve(self, design: Design, labels: Array, classes: int) -> tuple[Array, Array]:
        """The [outputs, width] weights and the biases."""

    def fit(self, features: dakit.Features) -> None:
        design = Design.of(as_array(features.source), self._row_weights(features), self.standardise)
        weight, bias = self.solve(design, as_array(features.labels), features.classes)
        self.keep(
            weight=tensor_like(features.source, weight), bias=tensor_like(features.source, bias)
        )

    def forward(self, features: Tensor) -> Tensor:
        return F.linear(features, self.weight, self.bias)

    def keep(self, **tensors: Tensor) -> None:
        super().keep(**{name: nn.Parameter(tensor) for name, tensor in tensors.items()})

    def shares(self, features: dakit.Features) -> Tensor:
        counts = np.bincount(
            as_array(features.labels), self._row_weights(features), features.classes
        )
        return tensor_like(features.source, counts / counts.sum())

    def _row_weights(self, features: dakit.Features) -> Array:
        given = torch.ones(len(features.source)) if features.weights is None else features.weights
        weights, labels = as_array(given).astype(float), as_array(features.labels)
        if not features.classes:
            return weights
        return weights / np.bincount(labels, weights).clip(1e-12)[labels] ** self.balance


class Logistic(LinearFit):
    """Logistic regression: minimises the sum of the rows' cross-entropy + `strength` |W|^2 / 2.

    `strength` is scikit-learn's 1 / C; by default, a tenth of the features' total variance.
    `standardise` measures each feature in the source's standard deviations, for features of unlike
    scales; it harms word counts. At `balance` 1, all classes count equally.
    """

    needs_classes = True

    def __init__(
        self,
        strength: PositiveFloat | None = None,
        balance: Share = 0.0,
        standardise: bool = False,
        tolerance: PositiveFloat = 1e-4,
    ) -> None:
        super().__init__(strength, balance, standardise)
        self.tolerance = tolerance

    def solve(self, design: Design, labels: Array, classes: int) -> tuple[Array, Array]:
        strength = self.strength or design.total_variance / 10
        return solve_logistic(design, labels, classes, strength, self.tolerance)


class Ridge(LinearFit):
    """Ridge regression: minimises the sum of the rows' squared errors + `strength` |W|^2.

    `strength` is scikit-learn's alpha; by default, the features' total variance. `standardise` and
    `balance` are those of `logistic`. Classes are fitted as 1 and -1, so follow it with
    `temperature` to get probabilities that mean something.
    """

    def solve(self, design: Design, labels: Array, classes: int) -> tuple[Array, Array]:
        targets = 2 * np.eye(classes)[labels] - 1 if classes else labels.reshape(len(labels), -1)
        return solve_ridge(design, targets, self.strength or design.total_variance)
