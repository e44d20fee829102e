"""Adapts a fitted head by blending it with a mixture model of the target."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

import dakit
from dakit import Share
from dakit_plugins.auto.arrays import as_array, as_tensor, sample, sample_by_class
from dakit_plugins.auto.mixture import MixtureSolver
from dakit_plugins.auto.neighbours import agreement, nearest_neighbours
from dakit_plugins.auto.stack import balanced_confidence

_FEWEST_TARGET_ROWS = 30


class Corrected(dakit.FittedHead):
    """`head`, scaled, plus an affine correction. `target-mixture` makes it and finds both."""

    scale: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, head: dakit.FittedHead) -> None:
        super().__init__()
        self.head, self.needs_classes = head, head.needs_classes

    def fit(self, features: dakit.Features) -> None:
        self.head.fit(features)
        rows = features.source
        weight = rows.new_zeros(features.classes or 1, rows.shape[1])
        self.keep(scale=rows.new_ones(()), weight=weight, bias=rows.new_zeros(len(weight)))

    def forward(self, features: Tensor) -> Tensor:
        return self.scale * self.head(features) + F.linear(features, self.weight, self.bias)


class TargetMixture(dakit.Stage):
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
    """

    needs_classes = True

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
        self.solver = MixtureSolver(rounds, steps, target_share, whitening, ridge, prior_rows)
        self.full_need, self.caution, self.trust, self.reward = full_need, caution, trust, reward
        self.neighbours, self.max_rows, self.max_width = neighbours, max_rows, max_width
        self.min_need, self.min_class_rows, self.max_binary = min_need, min_class_rows, max_binary

    @torch.no_grad()
    def run(self, state: dakit.State) -> dakit.State:
        networks = []
        for network in state.networks:
            head, features = _fitted_head(network), self._sampled(state.features(network))
            logits, confidence = head(features.target), _source_confidence(head, features)
            if obstacle := self._obstacle(features, _need(logits, confidence)):
                return state.noting(f"No mixture is fitted to the target, since {obstacle}.")
            corrected = self._corrected(head, features, logits, confidence)
            networks.append(network.replaced(heads=[corrected], calibrations=[]))
        return replace(state, networks=networks)

    def _sampled(self, features: dakit.Features) -> dakit.Features:
        rows = sample_by_class(features.labels, self.max_rows)
        target = features.target[sample(len(features.target), self.max_rows)]
        return replace(
            features, source=features.source[rows], labels=features.labels[rows], target=target
        )

    def _obstacle(self, features: dakit.Features, need: float) -> str | None:
        # The means of fewer rows are noise, and would nearly spell those rows out in the model.
        needed = max(self.min_class_rows * features.classes, _FEWEST_TARGET_ROWS)
        if len(features.target) < needed:
            return f"it has under {needed} rows"
        rows = torch.cat([features.source, features.target])
        variances = features.target.var(0)
        if not variances.any():
            return "its rows are all alike"
        binary = ((rows == rows.amin(0)) | (rows == rows.amax(0))).all(0)
        if variances[binary].sum() > self.max_binary * variances.sum():
            return "much of its variance is in categories"
        return None if need > self.min_need else "the model loses too little confidence there"

    def _corrected(
        self, head: dakit.FittedHead, features: dakit.Features, logits: Tensor, confidence: float
    ) -> Corrected:
        weight, bias = self._mixture(features, logits)
        found = F.linear(features.target, weight, bias)
        share = self._share(logits, found, features.target, confidence)
        factor = share * _cooling(found, confidence)
        corrected = Corrected(head)
        corrected.spec = {"type": "corrected", "head": head.spec}
        corrected.keep(scale=bias.new_tensor(1 - share), weight=factor * weight, bias=factor * bias)
        return corrected

    def _mixture(self, features: dakit.Features, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The weights and biases of the mixture's log-posterior."""
        source, target = features.source, features.target
        variances = torch.cat([source, target]).var(0)
        columns = variances.topk(min(self.max_width, int(variances.count_nonzero()))).indices
        given = source[:, columns], features.labels, target[:, columns], logits
        mixture = self.solver.solve(*map(as_array, given))
        weight = target.new_zeros(features.classes, target.shape[1])
        weight[:, columns] = as_tensor(mixture.weight, target)
        return weight, as_tensor(mixture.bias, target)

    def _share(self, before: Tensor, after: Tensor, target: Tensor, confidence: float) -> float:
        """The mixture's weight in the blend."""
        neighbours = nearest_neighbours(target, self.neighbours)
        old, new = (agreement(logits.argmax(1), neighbours) for logits in (before, after))
        gain, chance = (new - old) / max(1 - old, 1e-9), 1 / before.shape[1]
        skill = max(confidence - chance, 0) / (1 - chance)
        need = _need(before, confidence) / self.full_need
        terms = need, skill**self.caution, self.trust + self.reward * gain
        return float(np.clip(terms, 0, 1).prod())


def _fitted_head(network: dakit.Network) -> dakit.FittedHead:
    head = network.heads[0]
    if not (isinstance(head, dakit.FittedHead) and hasattr(head, "spec")):
        raise dakit.UserError(
            "The stage target-mixture corrects a fitted head. Put one, such as stack, before it."
        )
    return head


def _source_confidence(head: dakit.FittedHead, features: dakit.Features) -> float:
    """A stack has measured it on far more rows than validation has."""
    if (measured := dict(head.named_buffers()).get("confidence")) is not None:
        return float(measured)
    return float(balanced_confidence(head(features.validation), features.validation_labels))


def _need(target_logits: Tensor, source_confidence: float) -> float:
    doubt = 1 - float(target_logits.double().softmax(1).amax(1).mean())
    return 1 - (1 - source_confidence) / max(doubt, 1e-9)


def _cooling(logits: Tensor, confidence: float) -> float:
    """The largest factor, up to 1, at which the logits are on average no more confident.

    A model that was fitted to its own guesses is too sure of them. It is not expected to do better
    on the target than the labelled source did on itself.
    """
    factors = torch.logspace(0, -3, 100).tolist()
    met = (f for f in factors if (f * logits).softmax(1).amax(1).mean() <= confidence)
    return float(next(met, factors[-1]))
