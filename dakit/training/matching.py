"""Shows a term the source's classes in the target's shares (Tachet des Combes et al. 2020).

Two domains with other class shares cannot have the same features unless some rows land in the
wrong class. Drawing rows in place of weighting them works for a term that takes no weights.
"""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dakit.interfaces.step import Step
from dakit.nn.arrays import as_array, tensor_like
from dakit.nn.shares import shares_from_confusion

_MOMENTUM = 0.5


class ShareMatching(nn.Module):
    """Estimates the target's class shares after each epoch, from that epoch's predictions."""

    ratios: Tensor
    """Each class's share of the target, over its share of the source rows that are drawn."""
    confusion: Tensor
    predicted: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("ratios", torch.ones(classes))
        self.register_buffer("confusion", torch.zeros(classes, classes))
        self.register_buffer("predicted", torch.zeros(classes))

    def observe(self, step: Step) -> None:
        source, target = step.by_domain(step.both.logits.softmax(1).to(self.confusion))
        self.confusion += source.T @ F.one_hot(step.labels, len(self.ratios)).to(source)
        self.predicted += target.sum(0)

    def after_epoch(self) -> None:
        confusion, predicted = as_array(self.confusion), as_array(self.predicted)
        drawn = confusion.sum(0) / confusion.sum()
        ratios = shares_from_confusion(confusion, predicted, drawn) / drawn.clip(1e-3)
        self.ratios.lerp_(tensor_like(self.ratios, ratios), 1 - _MOMENTUM)
        self.confusion.zero_()
        self.predicted.zero_()

    def matched(self, step: Step) -> Step:
        """The step with its source rows drawn anew by `ratios`, as evenly as whole rows allow."""
        sources = len(step.labels)
        order = step.labels.argsort(stable=True)
        cumulative = self.ratios[step.labels[order]].double().cumsum(0)
        points = (torch.arange(sources, device=order.device) + 0.5) * cumulative[-1] / sources
        drawn = order[torch.searchsorted(cumulative, points)].sort().values
        rows = np.concatenate([as_array(drawn), np.arange(sources, len(step.both.batch))])
        return replace(step, both=step.both.take(rows), labels=step.labels[drawn])
