"""A stage that chooses among ways to adapt, without target labels."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt

import dakit
from dakit_plugins.auto.neighbours import NeighbourAgreement

NO_ADAPTATION = "no adaptation"


class Choose(dakit.Stage):
    """Runs each of `candidates`, a named list of stages, and keeps what `selector` scores highest.

    Leaving the model as it is always competes, as "no adaptation", and wins a tie. `handicaps` are
    taken off the scores of the candidates that they name, so that a risky one must lead clearly.
    The selector is `neighbour-agreement` by default. If a candidate has trained an encoder, all are
    scored on `new_rows` rows of the target, which must then be encoded again.
    """

    def __init__(
        self,
        candidates: Annotated[dict[str, list[dakit.Stage]], Field(min_length=1)],
        selector: dakit.Selector | None = None,
        handicaps: dict[str, NonNegativeFloat] | None = None,
        new_rows: PositiveInt = 1000,
    ) -> None:
        self.new_rows = new_rows
        if NO_ADAPTATION in candidates:
            raise ValueError(f"`{NO_ADAPTATION}` always competes; rename or remove that candidate")
        self.candidates, self.handicaps = candidates, handicaps or {}
        for name in self.handicaps.keys() - candidates.keys():
            raise ValueError(f"`{name}` has a handicap; {dakit.suggest(name, candidates)}")
        self.selector = selector or NeighbourAgreement()
        if self.selector.needs_peers:
            raise ValueError("candidates are scored alone, so the selector must need no peers")
        self.uses_target = self.selector.uses_target
        self.needs_classes = self.selector.needs_classes

    def run(self, state: dakit.State) -> dakit.State:
        state = replace(state, source_only=state.source_only or state.networks)
        outcomes = {name: run_all(stages, state) for name, stages in self.candidates.items()}
        changed = {name: each for name, each in outcomes.items() if each.networks != state.networks}
        if not changed:
            added = (each.notes[len(state.notes) :] for each in outcomes.values())
            reasons = next(filter(None, added), ())
            return state.noting(" ".join([f"Chose {NO_ADAPTATION}.", *reasons]))
        changed = {NO_ADAPTATION: state} | changed
        encoded = all(
            s.encoded(n.encoder) is not None for s in changed.values() for n in s.networks
        )
        scores = {name: self._score(each, encoded) for name, each in changed.items()}
        best = max(scores, key=lambda name: scores[name] - self.handicaps.get(name, 0))
        return changed[best].noting(self._explanation(best, scores))

    @torch.no_grad()
    def _score(self, state: dakit.State, encoded: bool) -> float:
        """With `encoded`, the state has the features of all rows already."""
        data, scores = state.data, []
        if not encoded and len(data.target) > self.new_rows:
            rows = np.linspace(0, len(data.target) - 1, self.new_rows, dtype=np.int64)
            data = replace(data, target=data.target.take(rows))
        for network in state.networks:
            candidate = dakit.Candidate(network, state.predictor, data)
            if encoded:
                candidate.validation = state.view(network, "validation")
                candidate.target = state.view(network, "target")
            scores.append(self.selector.score(candidate))
        return fmean(scores)

    def _explanation(self, best: str, scores: dict[str, float]) -> str:
        measure = getattr(self.selector, "spec", {}).get("type", "neighbour-agreement")
        others = []
        for name, score in scores.items():
            handicap = f" (less {self.handicaps[name]:g})" if name in self.handicaps else ""
            others += [f"{score:.3f}{handicap} for {name}"] * (name != best)
        against = " and ".join(others)
        return f"Chose {best}, since its {measure} is {scores[best]:.3f}, against {against}."


def run_all(stages: Sequence[dakit.Stage], state: dakit.State) -> dakit.State:
    for stage in stages:
        state = stage.run(state)
    return state
