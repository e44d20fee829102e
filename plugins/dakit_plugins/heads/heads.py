"""Classifiers on feature vectors."""

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

import dakit
from dakit import Rate
from dakit.nn import feedforward


class LinearHead(dakit.Head):
    """Dropout, then a linear map. `max_norm` caps the length of each class's weights."""

    def __init__(self, dropout: Rate = 0.0, max_norm: PositiveFloat | None = None) -> None:
        super().__init__()
        self.dropout, self.max_norm = nn.Dropout(dropout), max_norm

    def setup(self, features: int, classes: int) -> None:
        self.linear = nn.Linear(features, classes)

    def forward(self, features: Tensor) -> Tensor:
        weight = self.linear.weight
        if self.max_norm:
            weight = weight.renorm(2, 0, self.max_norm)
        return nn.functional.linear(self.dropout(features), weight, self.linear.bias)


class MlpHead(dakit.Head):
    """Dropout, then one hidden ReLU layer."""

    def __init__(self, hidden: PositiveInt = 64, dropout: Rate = 0.0) -> None:
        super().__init__()
        self.hidden, self.dropout = hidden, nn.Dropout(dropout)

    def setup(self, features: int, classes: int) -> None:
        self.layers = feedforward(features, self.hidden, classes)

    def forward(self, features: Tensor) -> Tensor:
        return self.layers(self.dropout(features))
