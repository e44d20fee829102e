"""Terms that train on the network's own confident predictions."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor

import dakit
from dakit import Share
from dakit_plugins.pseudo_labels.balancing import Balancing


class PseudoLabels(Balancing):
    """Plain pseudo-labelling (Lee 2013): the mean of [max p >= `threshold`] CE(p, argmax p).

    Under a shift, one class can take over. At `alignment` 1, p is first scaled towards the class
    shares of training (Berthelot et al. 2020), which harms a target that has other shares.
    """

    properties = {"non-negative"}

    def __init__(self, threshold: Share = 0.9, alignment: Share = 0.0) -> None:
        super().__init__(alignment=alignment)
        self.threshold = threshold

    def student(self, target: dakit.View) -> Tensor:
        """The logits that learn the labels."""
        return target.logits

    def forward(self, step: dakit.Step) -> Tensor:
        loss = super().forward(step)
        step.log("accepted", self.last_accepted)
        return loss

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        confidence, labels = self.balanced(target.logits.detach()).softmax(1).max(1)
        passed = (confidence >= self.threshold).to(confidence.dtype)
        self.last_accepted = passed.mean()
        return (F.cross_entropy(self.student(target), labels, reduction="none") * passed).mean()


class FixMatch(PseudoLabels):
    """FixMatch (Sohn et al. 2020): `pseudo-labels`, learnt on a strongly perturbed copy of a row.

    The encoder's `perturb` supplies the noise.
    """

    properties = {"non-negative", "order-dependent"}

    def setup(self, setup: dakit.Setup) -> None:
        super().setup(setup)
        self.perturb, self.run = setup.network.encoder.perturb, setup.network.forward
        rows = setup.sample.batch
        setup.require(self.perturb(rows) is not rows, "an encoder that defines `perturb`")

    def student(self, target: dakit.View) -> Tensor:
        return self.run(self.perturb(target.batch)).logits
