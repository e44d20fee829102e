"""A forest in a form that can be exported."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class UnrolledForest(nn.Module):
    """`Forest.forward` with a fixed number of steps, in the operators that ONNX runs fastest.

    A step reshapes nothing, since the exporter is slow for each shape that depends on the rows.
    """

    def __init__(self, forest: Any) -> None:
        super().__init__()
        self.depth = int(forest.depth)
        self.roots, self.columns = forest.roots.long(), forest.columns.long()
        self.branches, self.thresholds = forest.branches.flatten().long(), forest.thresholds
        self.leaf_numbers, self.leaves = forest.leaf_numbers.long(), forest.leaves

    def forward(self, features: Tensor) -> Tensor:
        (rows, width), trees = features.shape, len(self.roots)
        cells, nodes = features.flatten(), self.roots.expand(rows, trees).flatten()
        starts = (torch.arange(rows)[:, None] * width).expand(rows, trees).flatten()
        for _ in range(self.depth):
            values = cells.gather(0, starts + self.columns.gather(0, nodes))
            right = values > self.thresholds.gather(0, nodes)
            nodes = self.branches.gather(0, nodes + nodes + right.long())
        leaves = self.leaf_numbers.gather(0, nodes).view(rows, trees)
        means = F.embedding(leaves, self.leaves).mean(1)
        return means.log() if means.shape[1] > 1 else means
