"""Keeps each group's best weights, and says when to stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dakit.interfaces.policies import Candidate, Selector
from dakit.training.group import Group


def score_all(selector: Selector, everyone: Sequence[Candidate]) -> list[float]:
    """Each candidate's score, with the others as its peers."""
    for one in everyone:
        one.peers = [peer for peer in everyone if peer is not one]
    try:
        return list(map(selector.score, everyone))
    finally:
        # The cycle would keep their views in memory.
        for one in everyone:
            one.peers = ()


@dataclass
class Selection:
    """Each group is selected on its own. The predictor later says which groups to keep."""

    scores: list[float]
    epochs: list[int]
    weights: list[dict[str, Any]]
    within_warmup: bool = True
    """While true, the latest weights are kept whatever their score."""

    def consider(
        self, groups: Sequence[Group], scores: Sequence[float], epoch: int, warm: bool
    ) -> None:
        for number, (group, score) in enumerate(zip(groups, scores, strict=True)):
            if self.within_warmup or score > self.scores[number]:
                self.scores[number], self.epochs[number] = score, epoch
                # In warm-up the kept weights are the live ones, so there is nothing to copy.
                self.weights[number] = group.snapshot() if warm else {}
        self.within_warmup = not warm

    def out_of_patience(self, epoch: int, patience: int | None) -> bool:
        return patience is not None and epoch - max(self.epochs) >= patience

    def restore(self, groups: Sequence[Group]) -> None:
        if not self.within_warmup:
            for group, weights in zip(groups, self.weights, strict=True):
                group.load_state_dict(weights)
