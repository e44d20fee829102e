"""Ways to choose a checkpoint without target labels."""

from torch import Tensor

import dakit


def _labels_and_predictions(candidate: dakit.Candidate) -> tuple[Tensor, Tensor]:
    predicted = candidate.probabilities(candidate.validation).argmax(1)
    return candidate.data.validation_labels.cpu(), predicted.cpu()


class SourceAccuracy(dakit.Selector):
    """Accuracy on the source's validation rows."""

    def score(self, candidate: dakit.Candidate) -> float:
        return dakit.accuracy(*(t.numpy() for t in _labels_and_predictions(candidate)))


class SourceMacroF1(dakit.Selector):
    """Macro-F1 on the source's validation rows."""

    def score(self, candidate: dakit.Candidate) -> float:
        return dakit.macro_f1(*(t.numpy() for t in _labels_and_predictions(candidate)))


class SourceError(dakit.Selector):
    """For regression: the lowest mean squared error on the source's validation rows."""

    needs_classes = False

    def score(self, candidate: dakit.Candidate) -> float:
        if candidate.data.classes:
            raise dakit.UserError("The selector source-error is for regression. Choose another.")
        errors = candidate.validation.logits[:, 0] - candidate.data.validation_labels
        return -float(errors.square().mean())


class Last(dakit.Selector):
    """Keeps the last epoch. Its score is the epoch's number."""

    needs_classes = False

    def score(self, candidate: dakit.Candidate) -> float:
        return candidate.epoch
