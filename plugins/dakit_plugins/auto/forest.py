"""A forest of randomised trees, kept as tensors."""

from typing import Annotated, Any

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.sparse import csc_array
from torch import Tensor, nn

import dakit
from dakit import Share
from dakit.nn import as_array, tensor_like
from dakit_plugins.auto.exporting import UnrolledForest

_ROWS_A_WALK, _STEPS_A_SIFTING = 2048, 4
_SPARSE = 0.05


class Forest(dakit.FittedHead):
    """Extremely randomised trees (Geurts et al. 2006), grown by scikit-learn.

    Random thresholds make the forest smooth, which stands a shift better than boosting does. A tree
    sees up to `max_rows` rows and has up to `max_leaves` leaves. Each is the mean of at least
    `min_leaf_rows` rows, so that the saved model shows no single row's label. A split tries
    `split_columns` columns: by default the square root of the width for classes, and for numbers
    all, or ten times that root if it is less. At `balance` 1, all classes count equally. The logits
    are the log of the trees' mean class shares plus `smoothing` / classes.
    """

    columns: Tensor
    thresholds: Tensor
    roots: Tensor
    branches: Tensor
    leaf_numbers: Tensor
    leaves: Tensor
    depth: Tensor

    def __init__(
        self,
        trees: PositiveInt = 200,
        min_leaf_rows: Annotated[int, Field(ge=3)] = 3,
        max_leaves: Annotated[int, Field(ge=2)] = 2048,
        max_rows: PositiveInt = 20_000,
        split_columns: PositiveInt | None = None,
        balance: Share = 0.0,
        smoothing: PositiveFloat = 0.02,
    ) -> None:
        super().__init__()
        self.trees, self.min_leaf_rows, self.max_leaves = trees, min_leaf_rows, max_leaves
        self.max_rows, self.split_columns = max_rows, split_columns
        self.balance, self.smoothing = balance, smoothing

    def fit(self, features: dakit.Features) -> None:
        grown = self._grow(features)
        trees = [each.tree_ for each in grown.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])

        def joined(name: str) -> Any:
            return np.concatenate([getattr(tree, name) for tree in trees])

        branches = np.stack([joined("children_left"), joined("children_right")], 1)
        is_leaf = branches[:, 0] < 0
        branches += np.repeat(roots, sizes)[:, None]
        # A leaf leads to itself, so that all trees can be walked for the same number of steps.
        branches[is_leaf] = np.flatnonzero(is_leaf)[:, None]
        values = joined("value")[is_leaf, 0]
        if features.classes:
            shares = np.full((len(values), features.classes), self.smoothing / features.classes)
            shares[:, grown.classes_] += values
            values = shares
        numbers = {
            "roots": roots,
            "branches": branches,
            "columns": joined("feature").clip(0),
            "leaf_numbers": is_leaf.cumsum() - 1,
            "depth": max(tree.max_depth for tree in trees),
        }
        rows = features.source
        self.keep(**{name: torch.tensor(x).int().to(rows.device) for name, x in numbers.items()})
        self.keep(
            thresholds=tensor_like(rows, joined("threshold")), leaves=tensor_like(rows, values)
        )

    def forward(self, features: Tensor) -> Tensor:
        means = torch.cat([self._walk(rows) for rows in features.split(_ROWS_A_WALK)])
        return means.log() if means.shape[1] > 1 else means

    def exportable(self) -> nn.Module:
        return UnrolledForest(self)

    def shares(self, features: dakit.Features) -> Tensor:
        totals = features.labels.bincount(self._row_weights(features), features.classes)
        return totals / totals.sum()

    def _walk(self, rows: Tensor) -> Tensor:
        """The mean of the leaves that each row reaches."""
        count, width = rows.shape
        cells, branches = rows.flatten(), self.branches.flatten()
        # One walk for each tree and row. `index_select` is several times as fast as indexing.
        nodes = reached = self.roots.repeat_interleave(count)
        walks = torch.arange(len(nodes), device=rows.device)
        starts = (walks[:count] * width).int().repeat(len(self.roots))
        for step in range(1, int(self.depth) + 1):
            before = nodes
            values = cells.index_select(0, starts + self.columns.index_select(0, nodes))
            right = values > self.thresholds.index_select(0, nodes)
            nodes = branches.index_select(0, right.int().add_(nodes, alpha=2))
            # Most walks end long before the deepest, and are then set aside.
            if step % _STEPS_A_SIFTING == 0:
                reached.index_copy_(0, walks, nodes)
                going = (nodes != before).nonzero()[:, 0]
                nodes, walks, starts = (x.index_select(0, going) for x in (nodes, walks, starts))
        leaves = self.leaf_numbers.index_select(0, reached.index_copy(0, walks, nodes))
        return F.embedding_bag(leaves.view(len(self.roots), count).T, self.leaves, mode="mean")

    def _grow(self, features: dakit.Features) -> Any:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        rows, width = features.source.shape
        columns = self.split_columns or round(width**0.5) * (1 if features.classes else 10)
        forest = (ExtraTreesClassifier if features.classes else ExtraTreesRegressor)(
            self.trees,
            min_samples_leaf=self.min_leaf_rows,
            max_leaf_nodes=self.max_leaves,
            max_features=min(columns, width),
            bootstrap=rows > self.max_rows,
            max_samples=self.max_rows if rows > self.max_rows else None,
            n_jobs=torch.get_num_threads(),
            random_state=int(torch.randint(2**31, ())),
        )
        labels, weights = as_array(features.labels).ravel(), as_array(self._row_weights(features))
        # A split reads one column at a time.
        values = as_array(features.source)
        by_column = (
            csc_array if np.count_nonzero(values) < _SPARSE * values.size else np.asfortranarray
        )
        return forest.fit(by_column(values), labels, weights)

    def _row_weights(self, features: dakit.Features) -> Tensor:
        labels, weights = features.labels, features.weights
        weights = features.source.new_ones(len(labels)) if weights is None else weights
        if not features.classes:
            return weights
        return weights / labels.bincount(weights).clamp_min(1e-12)[labels] ** self.balance
