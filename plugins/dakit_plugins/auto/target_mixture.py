"""Adapts a fitted head by blending it with a mixture model of the target."""

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

import dakit
from dakit import Share
from dakit.nn import as_array, tensor_like
from dakit_plugins.auto.correction import Correcting, Evidence
from dakit_plugins.auto.mixture import MixtureSolver
from dakit_plugins.auto.neighbours import agreement, nearest_neighbours


class TargetMixture(Correcting):
    """Finds where each class lies in the target, and its share there, starting from a fitted head.

    Each of `rounds` takes `steps` of EM on a Gaussian mixture of the class scores, and then moves
    each class's mean from the source's `target_share` of the way to that of its target rows; less
    far if it has few beside `prior_rows`. Distances are those of a covariance that is the target's
    by the share `whitening` and else the source's, with `ridge` times the mean variance added. The
    less `whitening`, the more the classes follow the target's largest clusters.

    The result is the head's logits and the mixture's, weighted 1 - w and w. w is a product of
    three terms, each between 0 and 1:

    - need / `full_need`. The need is the share of the head's doubt on the target that it does not
      have on held-out source rows. A change in the class shares alone causes none.
    - skill ^ `caution`. The skill is how far the head's confidence on the source lies from chance
      towards 1. Classes that overlap make no clusters.
    - `trust` + `reward` * gain. The gain is the share of the head's disagreement among
      `neighbours` that the mixture removes.

    It reads `max_rows` of each domain, and the `max_width` most varying columns. It changes nothing
    if the need is at most `min_need`, if the target has under `min_class_rows` a class, or if over
    `max_binary` of the variance is in two-valued columns, whose clusters are not classes.
    Word counts are left to `word-mixture`.
    """

    def __init__(
        self,
        rounds: PositiveInt = 14,
        steps: PositiveInt = 4,
        target_share: Share = 0.5,
        prior_rows: NonNegativeFloat = 5.0,
        whitening: Share = 0.5,
        ridge: PositiveFloat = 2.0,
        min_need: Share = 0.0,
        full_need: PositiveFloat = 0.6,
        caution: NonNegativeFloat = 1.0,
        trust: Share = 0.5,
        reward: NonNegativeFloat = 1.0,
        neighbours: PositiveInt = 20,
        max_rows: PositiveInt = 4000,
        max_width: PositiveInt = 5000,
        min_class_rows: PositiveInt = 5,
        max_binary: Share = 0.25,
    ) -> None:
        super().__init__(max_rows, min_class_rows, max_binary)
        self.solver = MixtureSolver(rounds, steps, target_share, whitening, ridge, prior_rows)
        self.full_need, self.caution, self.trust, self.reward = full_need, caution, trust, reward
        self.neighbours, self.max_width, self.min_need = neighbours, max_width, min_need

    def obstacle(self, evidence: Evidence) -> str | None:
        needed = evidence.need > self.min_need
        return None if needed else "the model loses too little confidence there"

    def correction(self, evidence: Evidence) -> tuple[float, Tensor, Tensor]:
        weight, bias = self._mixture(evidence.features, evidence.logits)
        found = F.linear(evidence.features.target, weight, bias)
        share = self._share(evidence, found)
        factor = share * evidence.cooling(found)
        return 1 - share, factor * weight, factor * bias

    def _mixture(self, features: dakit.Features, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The weights and biases of the mixture's log-posterior."""
        source, target = features.source, features.target
        variances = torch.cat([source, target]).var(0)
        columns = variances.topk(min(self.max_width, int(variances.count_nonzero()))).indices
        given = source[:, columns], features.labels, target[:, columns], logits
        mixture = self.solver.solve(*map(as_array, given))
        weight = target.new_zeros(features.classes, target.shape[1])
        weight[:, columns] = tensor_like(target, mixture.weight)
        return weight, tensor_like(target, mixture.bias)

    def _share(self, evidence: Evidence, found: Tensor) -> float:
        """The mixture's weight in the blend."""
        neighbours = nearest_neighbours(evidence.features.target, self.neighbours)
        old, new = (agreement(each.argmax(1), neighbours) for each in (evidence.logits, found))
        gain = (new - old) / max(1 - old, 1e-9)
        need, trust = evidence.need / self.full_need, self.trust + self.reward * gain
        return float(np.clip([need, evidence.skill**self.caution, trust], 0, 1).prod())
