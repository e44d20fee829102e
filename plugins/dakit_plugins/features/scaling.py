"""The preprocessor of numeric features."""

from typing import Any, Literal

import numpy as np
import torch
from scipy.sparse import csr_array

import dakit

Scale = Literal["auto", "standard", "tf-idf", "none"]

_SPARSE_SHARE = 0.2


class Scaling(dakit.Preprocessor):
    """Scales by the source's statistics. Values decide how, never the file's format.

    Mostly-zero features stay sparse, a token for each value, and are not centred.
    """

    def __init__(self, scale: Scale) -> None:
        self.scale = scale

    def fit(self, corpus: dakit.Corpus) -> None:
        rows = corpus.training[0]
        values = rows.features.astype(np.float64)
        present = np.asarray((values != 0).sum(0))
        sparse = bool(present.mean() < _SPARSE_SHARE * len(rows))
        scale = self.scale
        if scale == "auto":
            scale = "tf-idf" if sparse and values.min() >= 0 else "standard"
        shift, factor = np.zeros(len(present)), np.ones(len(present))
        if scale == "tf-idf":
            sparse, factor = True, 1 + np.log((1 + len(rows)) / (1 + present))
        elif scale == "standard":
            if not sparse:
                shift = np.asarray(values.mean(0))
                values = _dense(values) - shift
            spread = np.sqrt((values * values).mean(0))
            factor = 1 / np.where(spread > 0, spread, 1)
        tensors = {"shift": torch.tensor(shift).float(), "factor": torch.tensor(factor).float()}
        self.load_state({"names": rows.feature_names, "sparse": sparse, "scale": scale} | tensors)

    def __call__(self, rows: dakit.Rows) -> dakit.Batch:
        matrix = rows.matched(self.fitted["names"], self.width)
        if not self.fitted["sparse"]:
            values = (torch.tensor(_dense(matrix)) - self.fitted["shift"]) * self.fitted["factor"]
            return dakit.Batch(dakit.Segments(np.ones(len(rows))), {"values": values})
        matrix = csr_array(matrix)
        layout, columns = (
            dakit.Segments(np.diff(matrix.indptr)),
            torch.tensor(matrix.indices).long(),
        )
        values, factors = torch.tensor(matrix.data), self.fitted["factor"][columns]
        if self.fitted["scale"] == "tf-idf":
            values = values.sign() * values.abs().log1p() * factors
            factors = layout.spread(layout.sum(values.square()).clamp_min(1e-12).rsqrt())
        return dakit.Batch(layout, {"column": columns, "values": (values * factors)[:, None]})

    def state(self) -> dict[str, Any]:
        return self.fitted

    def load_state(self, state: dict[str, Any]) -> None:
        self.fitted, self.width = state, len(state["factor"])


def _dense(matrix: Any) -> Any:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix
