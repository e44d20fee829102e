"""Second opinions that need neither labels nor the source's rows."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

import dakit
from dakit import Share
from dakit.nn import discriminant, double_centred, factor_for_confidence


class Reference(dakit.Assessor):
    """What a linear head that saw only the source predicts.

    With `centre`, the rows' mean is first moved to the source's.
    """

    def __init__(self, centre: bool = True) -> None:
        self.centre = centre

    def features(self, evidence: dakit.Evidence) -> Tensor:
        return evidence.centred if self.centre else evidence.features

    def opinion(self, evidence: dakit.Evidence) -> Tensor:
        return evidence.source.outputs(self.features(evidence))


class ThresholdedConfidence(Reference):
    """`reference`, made as confident as average thresholded confidence (Garg et al. 2022) allows.

    That estimate of its accuracy is the share of rows whose confidence passes a threshold, which
    as many of the source's validation rows pass as it gets right. It is too gloomy about a model
    that has adapted well, so it has a low `weight`.
    """

    needs_classes = True

    def __init__(self, centre: bool = True, weight: PositiveFloat = 0.5) -> None:
        super().__init__(centre)
        self.weight = weight

    def opinion(self, evidence: dakit.Evidence) -> Tensor:
        logits = evidence.source.logits(self.features(evidence))
        accuracy = (logits.softmax(1).amax(1) >= evidence.source.threshold).double().mean()
        return (logits * factor_for_confidence(logits, float(accuracy))).softmax(1)


class Neighbours(dakit.Assessor):
    """What the model predicts for the row's ten nearest neighbours."""

    def opinion(self, evidence: dakit.Evidence) -> Tensor:
        return evidence.geometry.around(evidence.predictions)


class Clusters(dakit.Assessor):
    """The posterior of a Gaussian mixture of the rows, with a component for each class.

    It starts from the classes of the `model` or of the `reference`. Each of `rounds` scores the
    rows against the classes' means, each row without its own part in them, and takes `steps` of
    EM on those scores. The reference's scores keep the weight `anchor`. Distances are those of the
    rows' covariance, with `ridge` times the mean variance added.
    """

    needs_classes = True

    def __init__(
        self,
        start: Literal["model", "reference"] = "reference",
        anchor: Share = 0.3,
        rounds: PositiveInt = 10,
        steps: PositiveInt = 3,
        ridge: PositiveFloat = 2.0,
    ) -> None:
        self.start, self.anchor = start, anchor
        self.rounds, self.steps, self.ridge = rounds, steps, ridge

    def opinion(self, evidence: dakit.Evidence) -> Tensor:
        geometry, logits = evidence.geometry, evidence.source.logits(evidence.features)
        spreads = (geometry.variances + self.ridge * geometry.column_variance).sqrt()
        rows = (geometry.coordinates / spreads).double()
        lengths, anchored = rows.square().sum(1, keepdim=True), _normalised(logits)
        members = evidence.predictions
        if self.start == "reference":
            members = self._regrouped(anchored, logits.softmax(1))
        for _ in range(self.rounds):
            scores = (rows @ (rows.T @ members) - lengths * members) / (members.sum(0) + 1)
            scores = self.anchor * anchored + (1 - self.anchor) * _normalised(scores)
            members = self._regrouped(scores, members)
        return members

    def _regrouped(self, scores: Tensor, members: Tensor) -> Tensor:
        for _ in range(self.steps):
            slopes, bias = discriminant(scores, members)
            members = (scores @ slopes + bias).softmax(1)
        return members


def _normalised(scores: Tensor) -> Tensor:
    scores = double_centred(scores)
    return scores / scores.square().mean().sqrt().clamp_min(1e-12)
