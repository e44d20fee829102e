"""A multi-layer perceptron on numeric features."""

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import nn

import dakit
from dakit import Rate
from dakit.nn import Dropout, dense
from dakit_plugins.features.scaling import Scale, Scaling


class Feedforward(dakit.Encoder):
    """`layers` ReLU layers of `hidden` units. `dropout` applies to the input.

    `scale: auto` is TF-IDF for mostly-zero counts, and else standardises each feature.
    """

    kinds = ("features",)

    def __init__(
        self,
        hidden: PositiveInt = 128,
        layers: PositiveInt = 1,
        dropout: Rate = 0.0,
        scale: Scale = "auto",
    ) -> None:
        super().__init__()
        self.hidden, self.depth, self.scale = hidden, layers, scale
        self.dropout = Dropout(dropout)

    def preprocessor(self) -> Scaling:
        return Scaling(self.scale)

    def setup(self, preprocessor: Scaling) -> None:
        self.input_width = 1 if preprocessor.fitted["sparse"] else preprocessor.width
        bound = preprocessor.width**-0.5
        self.weight = nn.Parameter(
            torch.empty(preprocessor.width, self.hidden).uniform_(-bound, bound)
        )
        self.bias = nn.Parameter(torch.zeros(self.hidden))
        self.layers = nn.ModuleList(
            nn.Linear(self.hidden, self.hidden) for _ in range(self.depth - 1)
        )

    def forward(self, batch: dakit.Batch) -> dakit.Encoding:
        values = self.dropout(batch.tokens["values"])
        if "noise" in batch.tokens:
            values = values + batch.tokens["noise"]
        if "column" in batch.tokens:
            starts = batch.layout.tensor(batch.layout.offsets[:-1])
            columns, amounts = batch.tokens["column"], values[:, 0]
            sums = F.embedding_bag(
                columns, self.weight, starts, mode="sum", per_sample_weights=amounts
            )
        else:
            sums = dense(values, self.weight.T)
        features = (sums + self.bias).relu()
        for layer in self.layers:
            features = layer(features).relu()
        return dakit.Encoding(features)
