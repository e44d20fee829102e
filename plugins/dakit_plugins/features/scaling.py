"""The preprocessor of numeric features."""

from typing import Any, Literal

import numpy as np
import torch
from scipy.sparse import csr_array, issparse
from torch import Tensor

import dakit
from dakit_plugins.features.evidence import filled_counts, guess_scale, is_mostly_zero
from dakit_plugins.features.matrices import dense, stack

Scale = Literal["auto", "standard", "shared", "tf-idf", "none"]

_ALWAYS_DENSE_WIDTH = 256
_BLOCK_CELLS = 1 << 20
_ACTIONS = {
    "standard": "are standardised",
    "shared": "are scaled by one shared factor",
    "tf-idf": "are weighted by TF-IDF",
    "none": "are not scaled",
}


class Scaling(dakit.Preprocessor):
    """Scales by the source's statistics. Values decide how, never the file's format.

    Wide, mostly-zero features stay sparse, a token for each value. Of those, only the
    `max_features` commonest columns that some training row has are kept.
    """

    def __init__(self, scale: Scale, clip: float | None, max_features: int) -> None:
        self.scale, self.clip, self.max_features = scale, clip, max_features

    def fit(self, corpus: dakit.Corpus) -> None:
        values = corpus.training[0].features
        filled, rows = filled_counts(values), values.shape[0]
        scale: str = self.scale
        state: dict[str, Any] = {"decisions": []}
        if scale == "auto":
            scale, evidence = guess_scale(values, filled)
            line = f"Features {_ACTIONS[scale]}, since {evidence}. encoder.scale overrules this."
            state["decisions"].append(line)
        wide = len(filled) > _ALWAYS_DENSE_WIDTH
        state |= {
            "scale": scale,
            "sparse": scale == "tf-idf" or (wide and is_mostly_zero(filled, rows)),
        }
        if state["sparse"]:
            # A column that only the target has can still be learnt from it.
            pooled = stack([csr_array(each.features) for each in corpus.training])
            kept = self._kept_columns(filled_counts(pooled), state["decisions"])
            if len(kept) < len(filled):
                state["kept"] = torch.tensor(kept)
                values, pooled, filled = values[:, kept], pooled[:, kept], filled[kept]
        shift, factor = np.zeros(len(filled)), np.ones(len(filled))
        if scale == "tf-idf":
            factor = 1 + np.log((1 + rows) / (1 + filled))
        elif scale != "none":
            if state["sparse"]:
                shift, spread = _sparse_moments(csr_array(values), filled, pooled)
            else:
                shift, spread = _moments(values)
            if scale == "shared":
                spread = (spread > 0) * spread.max()
            factor = np.divide(1, spread, out=np.zeros_like(factor), where=spread > 1e-30)
            state["clip"] = self.clip
        tensors = {"shift": torch.tensor(shift).float(), "factor": torch.tensor(factor).float()}
        self.load_state(state | tensors)

    def _kept_columns(self, filled: Any, decisions: list[str]) -> Any:
        used = max(int(np.count_nonzero(filled)), 1)
        if used > self.max_features:
            decisions.append(
                f"Of {used:,} sparse features, the {self.max_features:,} commonest are used. "
                "encoder.max_features changes this."
            )
        return np.sort(np.argsort(-filled, kind="stable")[: min(used, self.max_features)])

    def decisions(self) -> list[str]:
        return self.fitted.get("decisions", [])

    def __call__(self, rows: dakit.Rows) -> dakit.Batch:
        shift, factor = self.fitted["shift"], self.fitted["factor"]
        if not self.sparse:
            values = torch.tensor(dense(rows.features)).sub_(shift).mul_(factor)
            return dakit.Batch(dakit.Segments(np.ones(len(rows))), {"values": self._tamed(values)})
        matrix = csr_array(rows.features)
        if "kept" in self.fitted:
            matrix = matrix[:, self.fitted["kept"].numpy()]
        if shift.any():
            ones = csr_array(np.ones((len(rows), 1), np.float32))
            matrix = matrix - ones @ csr_array(shift.numpy()[None])
        layout = dakit.Segments(np.diff(matrix.indptr))
        columns, values = torch.tensor(matrix.indices).long(), torch.tensor(matrix.data)
        if self.fitted["scale"] == "tf-idf":
            values = values.sign() * values.abs().log1p() * factor[columns]
            values = values * layout.spread(layout.sum(values.square()).clamp_min(1e-12).rsqrt())
        else:
            values = self._tamed(values * factor[columns])
        return dakit.Batch(layout, {"column": columns, "values": values[:, None]})

    def _tamed(self, values: Tensor) -> Tensor:
        """Beyond `clip`, values grow by their logarithm: they stay in order, and small."""
        clip = self.fitted.get("clip")
        if clip is not None and values.numel() and max(map(abs, values.aminmax())) > clip:
            far = (values.abs() > clip).nonzero(as_tuple=True)
            excess = values[far].nan_to_num().abs() - clip
            values[far] = values[far].sign() * (clip + excess.log1p())
        return values

    def state(self) -> dict[str, Any]:
        return self.fitted

    def load_state(self, state: dict[str, Any]) -> None:
        self.fitted, self.width, self.sparse = state, len(state["factor"]), state["sparse"]


def _moments(values: Any) -> tuple[Any, Any]:
    """Each column's mean and spread.

    The spread is the standard deviation, but at least half the typical step away from the
    column's usual value. So an indicator's step is 2, however rarely it is set.
    """
    means, spreads = np.zeros((2, values.shape[1]))
    step = max(_BLOCK_CELLS // values.shape[0], 16)
    values = values.tocsc() if issparse(values) else values
    for start in range(0, values.shape[1], step):
        part = slice(start, start + step)
        block = np.array(dense(values[:, part]), np.float64, order="C")
        # A value that most rows share is also the middle one of a few evenly spaced rows.
        few = np.sort(block[:: max(len(block) // 101, 1) | 1], axis=0)
        usual = few[len(few) // 2]
        block -= usual
        offset, squares = block.mean(0), np.einsum("ij,ij->j", block, block)
        typical = squares / np.maximum(np.count_nonzero(block, axis=0), 1)
        means[part] = usual + offset
        spreads[part] = np.sqrt(np.maximum(squares / len(block) - offset**2, typical / 4))
    return means, spreads


def _sparse_moments(values: Any, filled: Any, pooled: Any) -> tuple[Any, Any]:
    """Like `_moments`, but a column that is mostly zero is not centred, so that it stays so."""
    squares = pooled.astype(np.float64).power(2).sum(0)
    means = np.zeros(len(filled))
    spreads = np.sqrt(squares / np.maximum(filled_counts(pooled), 1)) / 2
    full = np.flatnonzero(2 * filled > values.shape[0])
    means[full], spreads[full] = _moments(values[:, full])
    return means, spreads
