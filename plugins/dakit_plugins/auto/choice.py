"""A stage that chooses among ways to adapt, without target labels."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Annotated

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
    scored on `new_rows` rows of the target, which must then be encoded again. The stages
    `otherwise` run if no candidate is kept.
    """

    def __init__(
        self,
        candidates: Annotated[dict[str, list[dakit.Stage]], Field(min_length=1)],
        selector: dakit.Selector | None = None,
        handicaps: dict[str, NonNegativeFloat] | None = None,
        new_rows: PositiveInt = 1000,
        otherwise: list[dakit.Stage] | None = None,
    ) -> None:
        self.new_rows, self.otherwise = new_rows, otherwise or []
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
            state = state.noting(" ".join([f"Chose {NO_ADAPTATION}.", *reasons]))
            return run_all(self.otherwise, state)
        changed = {NO_ADAPTATION: state} | changed
        whole = all(each.is_encoded for each in changed.values())
        scores = {
            name: self._score(each if whole else each.sampled(self.new_rows))
            for name, each in changed.items()
        }
        best = max(scores, key=lambda name: scores[name] - self.handicaps.get(name, 0))
        state = changed[best].noting(self._explanation(best, scores))
        return run_all(self.otherwise, state) if best == NO_ADAPTATION else state

    @torch.no_grad()
    def _score(self, state: dakit.State) -> float:
        scores = []
        for network in state.networks:
            candidate = dakit.Candidate(network, state.predictor, state.data)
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
