"""Terms that make target predictions more decided."""

from collections.abc import Sequence

from torch import Tensor

import dakit
from dakit_plugins.layers.divergences import entropy


class Entropy(dakit.PseudoLabel):
    """The mean entropy of the target predictions (Grandvalet and Bengio 2004)."""

    properties = {"non-negative"}

    def loss(self, target: dakit.View, peers: Sequence[dakit.View]) -> Tensor:
        return entropy(target.logits).mean()
