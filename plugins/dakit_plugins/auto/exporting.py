"""A forest in a form that can be exported."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn


class UnrolledForest(nn.Module):
    """`Forest.forward` with a fixed number of steps, in the operators that ONNX runs fastest."""

    def __init__(self, forest: Any) -> None:
        super().__init__()
        self.depth = int(forest.depth)
        self.roots, self.columns = forest.roots.long(), forest.columns.long()
        self.branches, self.thresholds = forest.branches.flatten().long(), forest.thresholds
        self.leaf_numbers, self.leaves = forest.leaf_numbers.long(), forest.leaves

    def forward(self, features: Tensor) -> Tensor:
        nodes = self.roots.expand(features.shape[0], -1)
        for _ in range(self.depth):
            right = features.gather(1, _at(self.columns, nodes)) > _at(self.thresholds, nodes)
            nodes = _at(self.branches, nodes + nodes + right.long())
        means = F.embedding(_at(self.leaf_numbers, nodes), self.leaves).mean(1)
        return means.log() if means.shape[1] > 1 else means


def _at(table: Tensor, nodes: Tensor) -> Tensor:
    return table.gather(0, nodes.flatten()).view_as(nodes)
