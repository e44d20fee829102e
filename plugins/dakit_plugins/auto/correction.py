"""What the stages share that correct a fitted head from the unlabelled target."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

import dakit
from dakit.nn import factor_for_confidence
from dakit_plugins.auto.sampling import sample, sample_by_class
from dakit_plugins.auto.stack import balanced_confidence

_FEWEST_TARGET_ROWS = 30
_MOST_FILLED = 0.2


class Corrected(dakit.FittedHead):
    """`head`, scaled, plus an affine correction. The mixture stages make it and find both."""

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


@dataclass(frozen=True)
class Evidence:
    """A sample of both domains, and what the head makes of them."""

    features: dakit.Features
    logits: Tensor
    """For the target rows."""
    confidence: float
    """The head's mean confidence on held-out source rows."""

    @property
    def need(self) -> float:
        """The share of the head's doubt on the target that it does not have on the source."""
        doubt = 1 - float(self.logits.double().softmax(1).amax(1).mean())
        return 1 - (1 - self.confidence) / max(doubt, 1e-9)

    @property
    def skill(self) -> float:
        """How far the confidence on the source lies from chance towards 1."""
        chance = 1 / self.features.classes
        return max(self.confidence - chance, 0) / (1 - chance)

    def cooling(self, logits: Tensor) -> float:
        """The largest factor, up to 1, at which these logits are on average no more confident.

        A model that was fitted to its own guesses is too sure of them. It is not expected to do
        better on the target than the labelled source did on itself.
        """
        return min(factor_for_confidence(logits, self.confidence), 1.0)


class Correcting(dakit.Stage):
    """Fits a mixture to the target and adds it to each fitted head, or says why it does not."""

    needs_classes = True
    for_words = False
    """Whether it is for word counts, or for all other features. It leaves the other kind alone."""

    def __init__(self, max_rows: int, min_class_rows: int, max_binary: float) -> None:
        self.max_rows, self.min_class_rows, self.max_binary = max_rows, min_class_rows, max_binary

    @abstractmethod
    def obstacle(self, evidence: Evidence) -> str | None:
        """Why this kind of mixture does not suit the target, as a clause."""

    @abstractmethod
    def correction(self, evidence: Evidence) -> tuple[float, Tensor, Tensor]:
        """The factor on the head's logits, and the weights and biases to add."""

    @torch.no_grad()
    def run(self, state: dakit.State) -> dakit.State:
        networks = []
        for network in state.networks:
            head, features = _fitted_head(network), self._sampled(state.features(network))
            if are_word_weights(features.target) != self.for_words:
                return state
            evidence = Evidence(features, head(features.target), _confidence(head, features))
            if obstacle := self._unfit_for_any(features) or self.obstacle(evidence):
                return state.noting(f"No mixture is fitted to the target, since {obstacle}.")
            scale, weight, bias = self.correction(evidence)
            corrected = Corrected(head)
            corrected.spec = {"type": "corrected", "head": head.spec}
            corrected.keep(scale=bias.new_tensor(scale), weight=weight, bias=bias)
            # The mixture is as sure as the head, so the head's temperature suits it too.
            kept = [each for each in network.calibrations if not each.uses_target]
            networks.append(network.replaced(heads=[corrected], calibrations=kept))
        return replace(state, networks=networks)

    def _sampled(self, features: dakit.Features) -> dakit.Features:
        rows = sample_by_class(features.labels, self.max_rows)
        target = features.target[sample(len(features.target), self.max_rows)]
        return replace(
            features, source=features.source[rows], labels=features.labels[rows], target=target
        )

    def _unfit_for_any(self, features: dakit.Features) -> str | None:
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
        return None


def are_word_weights(rows: Tensor) -> bool:
    """Whether the rows are as TF-IDF leaves them: not negative, mostly zero, and of length 1."""
    lengths = rows.norm(dim=1)
    of_length_one = ((lengths[lengths > 0] - 1).abs() < 0.01).all()
    mostly_zero = 0 < rows.count_nonzero() < _MOST_FILLED * rows.numel()
    return bool(mostly_zero and rows.min() >= 0 and of_length_one)


def _fitted_head(network: dakit.Network) -> dakit.FittedHead:
    head = network.heads[0]
    if not (isinstance(head, dakit.FittedHead) and hasattr(head, "spec")):
        raise dakit.UserError(
            "A mixture corrects a fitted head. Put one, such as stack, before it."
        )
    return head


def _confidence(head: dakit.FittedHead, features: dakit.Features) -> float:
    """A stack has measured it on far more rows than validation has."""
    if (measured := dict(head.named_buffers()).get("confidence")) is not None:
        return float(measured)
    return float(balanced_confidence(head(features.validation), features.validation_labels))
