"""Self-ensembling over epochs."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

import dakit
from dakit import Rate, Share
from dakit_plugins.pseudo_labels.balancing import Balancing


class TemporalEnsemble(Balancing):
    """Cross-entropy against the likeliest class of a running mean of predictions (He et al. 2018).

    The mean covers all source and target rows and is updated after each epoch. The loss is taken
    on a batch of its own, drawn from both domains. At `balance` 1, predictions are first corrected
    to equal class shares in the source.
    """

    properties = {"non-negative"}

    def __init__(self, momentum: Rate = 0.5, balance: Share = 0.0) -> None:
        super().__init__(balance)
        self.momentum = momentum

    def setup(self, setup: dakit.Setup) -> None:
        super().setup(setup)
        self.domains = setup.data.source, setup.data.target
        self.batch_size, self.infer = setup.batch_size, setup.network.infer
        self.ensemble: Tensor
        self.register_buffer("ensemble", torch.zeros(sum(map(len, self.domains)), setup.classes))

    def forward(self, step: dakit.Step) -> Tensor:
        source, target = self.domains
        ids = torch.randint(len(self.ensemble), (self.batch_size,)).sort().values.numpy()
        from_source, from_target = ids[ids < len(source)], ids[ids >= len(source)] - len(source)
        batch = dakit.Batch.join([source.take(from_source), target.take(from_target)])
        batch.rows["id"] = batch.layout.tensor(ids)
        return self.loss(step.network(batch), ())

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        votes, labels = self.ensemble[target.ids].max(1)
        losses = F.cross_entropy(self.balanced(target.logits), labels, reduction="none")
        return (losses * (votes > 0)).mean()

    def after_epoch(self, progress: dakit.Progress) -> None:
        logits = torch.cat([self.infer(rows).logits for rows in self.domains])
        self.ensemble.lerp_(self.balanced(logits).softmax(1), 1 - self.momentum)
