"""The scaling of features for export."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import dakit
from dakit_plugins.features.scaling import Scaling

_VALUES_A_BATCH, _ROWS_A_BATCH = 4096, 256


class Scaled(nn.Module):
    """`Scaling`, then a product with `weight` if there is one, and then `finish`.

    It takes `features` or, if they are sparse, each row's `columns` and `values` padded with zeros.
    """

    shift: Tensor
    factor: Tensor
    kept: Tensor | None
    places: Tensor

    def __init__(
        self,
        scaling: Scaling,
        owner: nn.Module,
        weight: Tensor | None = None,
        finish: Callable[[Tensor], Tensor] = lambda sums: sums,
    ) -> None:
        super().__init__()
        fitted, self.owner, self.weight, self.finish = scaling.fitted, owner, weight, finish
        self.clip, self.tf_idf = fitted.get("clip"), fitted["scale"] == "tf-idf"
        self.width, self.sparse = scaling.width, scaling.sparse and not fitted["shift"].any()
        for name in ("shift", "factor", "kept"):
            self.register_buffer(name, fitted.get(name))
        if self.sparse:
            # The place of each of the source's columns among the kept, or -1. The last is for all
            # that come after it.
            kept = fitted.get("kept", torch.arange(self.width))
            places = torch.full([int(kept.max()) + 2], -1, dtype=torch.int32)
            places[kept] = torch.arange(self.width, dtype=torch.int32)
            self.register_buffer("places", places)

    def exportable(self) -> dakit.Exportable:
        if self.sparse:
            return dakit.Exportable(self, dakit.Script(sparse_batches), padded=True)
        return dakit.Exportable(self)

    def forward(self, **inputs: Tensor) -> Tensor:
        return self.finish(self._sparse(**inputs) if self.sparse else self._dense(**inputs))

    def _dense(self, features: Tensor) -> Tensor:
        kept = features if self.kept is None else features.index_select(1, self.kept)
        values = self._scaled(kept - self.shift, self.factor)
        return values if self.weight is None else values @ self.weight

    def _sparse(self, columns: Tensor, values: Tensor) -> Tensor:
        places = self.places[columns.clamp_max(len(self.places) - 1)].long()
        values, places = values * (places >= 0), places.clamp_min(0)
        values = self._scaled(values, self.factor[places])
        if self.weight is None:
            return values.new_zeros(values.shape[0], self.width).scatter_add(1, places, values)
        return (values[:, None] @ nn.functional.embedding(places, self.weight))[:, 0]

    def _scaled(self, values: Tensor, factor: Tensor) -> Tensor:
        if self.tf_idf:
            values = values.sign() * values.abs().log1p() * factor
            return values * values.square().sum(1, keepdim=True).clamp_min(1e-12).rsqrt()
        values = values * factor
        if self.clip is None:
            return values
        excess = (values.abs() - self.clip).clamp(0.0, torch.finfo(values.dtype).max)
        return values.clamp(-self.clip, self.clip) + values.sign() * excess.log1p()


def sparse_batches(rows: Mapping[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each row's non-zero `values` and their `columns`, padded with zeros."""
    matrix = rows["features"]
    if hasattr(matrix, "indptr"):
        lengths, columns, values = np.diff(matrix.indptr), matrix.indices, matrix.data
    else:
        filled = matrix.nonzero()
        lengths, columns, values = np.count_nonzero(matrix, 1), filled[1], matrix[filled]
    starts, order = lengths.cumsum() - lengths, np.argsort(-lengths, kind="stable")
    columns, values = np.append(columns, 0).astype(np.int64), np.append(values, np.float32(0))
    while len(order):
        steps = np.arange(max(lengths[order[0]], 2))
        part, order = np.split(order, [np.clip(_VALUES_A_BATCH // len(steps), 1, _ROWS_A_BATCH)])
        places = np.where(steps < lengths[part, None], starts[part, None] + steps, -1)
        yield part, {"columns": columns[places], "values": values[places]}
