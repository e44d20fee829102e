"""Takes a fit through its stages, and owns the loop of gradient descent."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch

from dakit.interfaces.callbacks import Callback, Status
from dakit.interfaces.network import Preprocessor
from dakit.interfaces.stages import Fitted, State
from dakit.interfaces.step import TrainingData
from dakit.recipe.schema import Descent, Recipe
from dakit.training import distributed
from dakit.training.descent import DescentRun
from dakit.training.hardware import choose_dtype
from dakit.training.history import History, diverged
from dakit.training.preparation import build_head, build_network, class_shares
from dakit.training.randomness import reseed
from dakit.utils.precision import products_in
from dakit.utils.threads import at_most_threads

log = logging.getLogger(__name__)


class Checkpoints:
    """Keeps the progress of each stage of gradient descent, by its number. This one keeps none.

    A resumed fit goes through all its stages again: others are quick, and these load their state.
    """

    def holding(self, index: int) -> AbstractContextManager[object]:
        """Is entered while the stage runs."""
        return nullcontext()

    def load(self, index: int) -> dict[str, Any] | None:
        return None

    def save(self, index: int, state: Callable[[], dict[str, Any]], done: bool) -> None:
        """Is offered the state after each epoch."""


class Trainer:
    """Building one checks each stage of gradient descent, so a mismatch is refused at once."""

    def __init__(self, recipe: Recipe, preprocessor: Preprocessor, data: TrainingData) -> None:
        self.recipe, self.data = recipe, data
        networks = []
        for group in range(recipe.groups):
            reseed(recipe.seed, "network", group)
            sample = data.source.part(slice(2))
            networks.append(build_network(recipe, preprocessor, sample, data.outputs))
        shares = class_shares(data, None)
        predictor = recipe.predictor.build()
        self.start = State(data, preprocessor, networks, predictor, self._descend, shares=shares)
        """The untrained networks, which an opening stage of gradient descent trains in place."""
        self._set_up_predictor(shares)
        self.history: list[dict[str, Any]] = []
        self.callbacks: Sequence[Callback] = ()
        self.checkpoints = Checkpoints()
        self._index = self._steps = 0
        runs = [self.trial_run(stage, index) for index, stage in enumerate(recipe.descents)]
        self._total_steps = sum(run.steps_per_epoch * run.train.epochs for run in runs)
        if runs:
            predictor.check(runs[-1].groups[0].terms)

    def trial_run(self, stage: Descent, index: int = 0) -> DescentRun:
        """A stage set up on the untrained networks."""
        return DescentRun(self.recipe, stage, index, self.start)

    def fit(
        self, callbacks: Sequence[Callback] = (), checkpoints: Checkpoints | None = None
    ) -> State:
        """The state after the last stage. A trainer fits once."""
        self.callbacks = [*callbacks]
        if distributed.is_first():
            self.callbacks += [spec.build() for spec in self.recipe.callbacks]
        self.checkpoints = checkpoints or self.checkpoints
        try:
            return self._run_stages()
        finally:
            for callback in self.callbacks:
                callback.on_end()

    def _run_stages(self) -> State:
        state, previous, stages = self.start, None, self.recipe.stages
        dtype = choose_dtype(self.recipe.precision, self.data.labels.device)
        for number, (stage, following) in enumerate(zip(stages, [*stages[1:], None], strict=True)):
            if isinstance(stage, Descent):
                if number and previous is None:
                    state = self._with_own_networks(state)
                previous = DescentRun(self.recipe, stage, self._index, state, previous)
                state = self._train(previous, state, pick=not isinstance(following, Descent))
            else:
                if number and number == self.recipe.source_stages:
                    state = replace(state, source_only=state.networks)
                reseed(self.recipe.seed, "stage", number)
                with products_in(dtype):
                    state, previous = stage.build().run(state), None
        self._set_up_predictor(state.shares)
        return state

    def _descend(self, stage: Descent, state: State) -> State:
        """Gradient descent inside another stage, which may use the given state again."""
        state = self._with_own_networks(state)
        with torch.enable_grad(), products_in(torch.float32):
            return self._train(DescentRun(self.recipe, stage, self._index, state), state, pick=True)

    def _with_own_networks(self, state: State) -> State:
        """Copies to train, which share only frozen weights. Training outdates calibrations."""
        networks, sample = [], self.data.source.part(slice(2))
        for network in state.networks:
            frozen = {id(p): p for p in network.parameters() if not p.requires_grad}
            own = deepcopy(network.replaced(calibrations=[]), frozen)
            features = own.encode(sample)
            width = own.transform(sample, features).shape[1]
            if width != features.shape[1] and not isinstance(own.heads[0], Fitted):
                heads = [build_head(self.recipe, width, self.data.outputs) for _ in own.heads]
                own = own.replaced(heads=heads).to(features.device)
            networks.append(own.train())
        return state.with_networks(networks)

    def _set_up_predictor(self, shares: torch.Tensor | None) -> None:
        if shares is not None:
            self.start.predictor.setup(shares.cpu() * len(self.data.source))
        self.start.predictor.to(self.data.labels.device)

    def _train(self, run: DescentRun, state: State, pick: bool) -> State:
        """With `pick`, the predictor says which networks go on. Else all groups do."""
        self._set_up_predictor(run.shares)
        history = History(self.callbacks)
        with self.checkpoints.holding(run.index):
            if saved := distributed.from_first(lambda: self.checkpoints.load(run.index)):
                run.load_state(saved)
                history.extend(json.loads(saved["history"]))
            else:
                run.begin()
            while not run.done:
                self._run_epoch(run, history)
                self.checkpoints.save(
                    run.index,
                    lambda: run.state() | {"history": json.dumps(history.lines)},
                    run.done,
                )
        self.history += history.lines
        self._index += 1
        self._steps += run.steps_per_epoch * run.train.epochs
        outcome = _close(run)
        # What follows must not depend on whether this stage was trained or loaded.
        reseed(self.recipe.seed, "after", run.index)
        networks = [run.picked()[g] for g in outcome["kept_groups"]] if pick else state.networks
        outcomes = [*state.outcomes, outcome]
        return replace(state.with_networks(networks), shares=run.shares, outcomes=outcomes)

    def _run_epoch(self, run: DescentRun, history: History) -> None:
        label = f"{run.stage.name} epoch {run.epoch + 1}/{run.train.epochs}".strip()
        if run.epoch:
            label += f", {run.train.selector.name} {max(run.selection.scores):.3f}"
        networks = [group.network for group in run.groups]
        with at_most_threads(run.train.threads):
            for record in run.train_epoch():
                history.add_step(run.index, record)
                done = self._steps + record.progress.step + 1
                for callback in self.callbacks:
                    callback.on_step(Status(label, done, max(done, self._total_steps), networks))
        history.flush()
        weights = [p.detach().sum() for group in run.groups for p in group.parameters()]
        if not torch.stack(weights).isfinite().all():
            raise diverged(f"A weight is not finite after epoch {run.epoch}")
        history.add_epoch(run.index, run.epoch, run.select())


def _close(run: DescentRun) -> dict[str, Any]:
    """Restores each group's best weights, and says what was kept."""
    selection = run.selection
    selection.restore(run.groups)
    if selection.within_warmup:
        log.warning(
            "Training ended after %d of its %g warm-up epochs, so the last weights are kept.",
            *(run.epoch, run.warmup),
        )
    return {
        "epochs": run.epoch,
        "chosen_epochs": selection.epochs,
        "scores": selection.scores,
        "kept_groups": run.predictor.keep(selection.scores),
        "within_warmup": selection.within_warmup,
    }
