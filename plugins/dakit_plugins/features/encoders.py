"""Encoders of numeric features."""

from dataclasses import replace
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

import dakit
from dakit import Rate
from dakit.nn import BatchNorm, Dropout, WordWeights, dense
from dakit_plugins.features.exporting import Scaled
from dakit_plugins.features.scaling import Scale, Scaling


class ScaledFeatures(dakit.Encoder):
    """The scaled features themselves. It has no parameters, and suits direct fits.

    `scale: auto` is `tf-idf` for word counts, one `shared` factor for pixels, and else `standard`.
    Beyond `clip` standard deviations, a value grows only by its logarithm. Of sparse features,
    the `max_features` commonest are used. `corruption` is the share of cells that FixMatch's
    strong noise replaces.
    """

    kinds = ("features",)

    def __init__(
        self,
        scale: Scale = "auto",
        clip: PositiveFloat | None = 8.0,
        max_features: PositiveInt = 5_000,
        corruption: Rate = 0.3,
    ) -> None:
        super().__init__()
        self.scale, self.clip = scale, clip
        self.max_features, self.corruption = max_features, corruption

    def preprocessor(self) -> Scaling:
        return Scaling(self.scale, self.clip, self.max_features)

    def setup(self, preprocessor: Scaling) -> None:
        self.columns = preprocessor.width
        self.input_width = 1 if preprocessor.sparse else preprocessor.width

    def forward(self, batch: dakit.Batch) -> dakit.Encoding:
        values = _with_noise(batch.tokens["values"], batch)
        if "column" not in batch.tokens:
            return dakit.Encoding(values)
        cells = (batch.layout.rows, batch.tokens["column"])
        return dakit.Encoding(
            values.new_zeros(len(batch), self.columns).index_put_(cells, values[:, 0])
        )

    def exportable(self, preprocessor: Scaling, kind: str) -> dakit.Exportable:
        return Scaled(preprocessor, self).exportable()

    def perturb(self, batch: dakit.Batch) -> dakit.Batch:
        """Some cells take another row's value (SCARF, Bahri et al. 2022), or zero if sparse."""
        values = batch.tokens["values"]
        if "column" in batch.tokens:
            others = torch.zeros_like(values)
        else:
            others = values.gather(
                0, torch.randint(len(values), values.shape, device=values.device)
            )
        values = torch.where(torch.rand_like(values) < self.corruption, others, values)
        return replace(batch, tokens=batch.tokens | {"values": values})


class Feedforward(ScaledFeatures):
    """`layers` ReLU layers of `hidden` units. `dropout` applies to the input.

    `norm: batch` normalises each layer over the batch, as AdaBN and TENT need. The other options
    are those of `scaled-features`.
    """

    def __init__(
        self,
        hidden: PositiveInt = 128,
        layers: PositiveInt = 1,
        dropout: Rate = 0.0,
        scale: Scale = "auto",
        norm: Literal["none", "batch"] = "none",
        clip: PositiveFloat | None = 8.0,
        max_features: PositiveInt = 500_000,
        corruption: Rate = 0.3,
    ) -> None:
        super().__init__(scale, clip, max_features, corruption)
        self.hidden, self.depth, self.norm = hidden, layers, norm
        self.dropout = Dropout(dropout)

    def setup(self, preprocessor: Scaling) -> None:
        super().setup(preprocessor)
        bound = self.columns**-0.5
        weight = torch.empty(self.columns, self.hidden).uniform_(-bound, bound)
        self.weight = WordWeights(weight) if preprocessor.sparse else nn.Parameter(weight)
        self.bias = nn.Parameter(torch.zeros(self.hidden))
        self.layers = nn.ModuleList(
            nn.Linear(self.hidden, self.hidden) for _ in range(self.depth - 1)
        )
        self.norms = nn.ModuleList(
            BatchNorm(self.hidden) for _ in range(self.depth if self.norm == "batch" else 0)
        )

    def forward(self, batch: dakit.Batch) -> dakit.Encoding:
        values = _with_noise(self.dropout(batch.tokens["values"]), batch)
        if "column" in batch.tokens:
            starts = batch.layout.tensor(batch.layout.offsets[:-1])
            columns, amounts = batch.tokens["column"], values[:, 0]
            sums = F.embedding_bag(
                columns, self.weight, starts, mode="sum", per_sample_weights=amounts
            )
        else:
            sums = dense(values, self.weight.T)
        return dakit.Encoding(self._finish(sums))

    def exportable(self, preprocessor: Scaling, kind: str) -> dakit.Exportable:
        return Scaled(preprocessor, self, self.weight, self._finish).exportable()

    def _finish(self, sums: Tensor) -> Tensor:
        features = self._activate(sums + self.bias, 0)
        for number, layer in enumerate(self.layers, 1):
            features = self._activate(layer(features), number)
        return features

    def _activate(self, sums: Tensor, layer: int) -> Tensor:
        return (self.norms[layer](sums) if self.norm == "batch" else sums).relu()


def _with_noise(values: Tensor, batch: dakit.Batch) -> Tensor:
    return values + batch.tokens["noise"] if "noise" in batch.tokens else values
