"""Pseudo-labels from the clusters of the target's features."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from pydantic import NonNegativeInt
from torch import Tensor

import dakit


class CentroidLabels(dakit.PseudoLabel):
    """SHOT's cross-entropy against each target row's nearest class centroid (Liang et al. 2020).

    Before each epoch, a class's centroid is the mean of the unit-length features, weighted by the
    predicted probabilities. `rounds` steps of k-means under the cosine distance refine them.
    """

    properties = {"non-negative"}
    labels: Tensor

    def __init__(self, rounds: NonNegativeInt = 1) -> None:
        super().__init__()
        self.rounds = rounds

    def setup(self, setup: dakit.Setup) -> None:
        setup.require(setup.trained, "a trained network; put it in a later stage")
        self.target, self.infer = setup.data.target, setup.network.infer
        self.register_buffer("labels", torch.zeros(len(self.target), dtype=torch.long))

    def before_stage(self) -> None:
        self._cluster()

    def after_epoch(self, progress: dakit.Progress) -> None:
        self._cluster()

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        return F.cross_entropy(target.logits, self.labels[target.ids])

    def _cluster(self) -> None:
        view = self.infer(self.target)
        # As in the authors' code, a column of ones lets the direction tell of a row's length.
        features = F.normalize(F.pad(view.features, (0, 1), value=1.0), dim=1)
        members = view.logits.softmax(1)
        for _ in range(self.rounds + 1):
            nearness = features @ F.normalize(members.T @ features, dim=1).T
            self.labels.copy_(nearness.masked_fill(members.sum(0) == 0, -torch.inf).argmax(1))
            members = F.one_hot(self.labels, members.shape[1]).to(features.dtype)
