"""The training loop."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from dakit.interfaces import processes
from dakit.interfaces.network import Network, Preprocessor
from dakit.interfaces.policies import Predictor
from dakit.interfaces.step import TrainingData
from dakit.recipe.schema import Recipe
from dakit.training.folder import HISTORY, RECIPE, RunFolder
from dakit.training.hardware import at_most_threads, keep_freed_memory
from dakit.training.history import History, diverged
from dakit.training.preparation import build_network
from dakit.training.randomness import reseed
from dakit.training.sharing import SharedStage, shared_stages
from dakit.training.stage import StageRun
from dakit.utils.files import write_text

log = logging.getLogger(__name__)

# An epoch's checkpoint is left out if saving would take more than this share of the time.
_CHECKPOINT_SHARE = 0.03


@dataclass(frozen=True)
class Status:
    """Where a run stands. Totals assume that no stage stops early."""

    label: str
    steps: int
    total_steps: int
    share: float
    """Of the whole run."""


Listener = Callable[[Status], None]


class Trainer:
    """Building one checks every stage, so a recipe that cannot train is refused at once."""

    def __init__(self, recipe: Recipe, preprocessor: Preprocessor, data: TrainingData) -> None:
        keep_freed_memory()
        self.recipe, self.data = recipe, data
        self.networks = []
        for group in range(recipe.groups):
            reseed(recipe.seed, "network", group)
            sample = data.source.part(slice(2))
            self.networks.append(build_network(recipe, preprocessor, sample, data.classes))
        self.predictor: Predictor = recipe.predictor.build()
        self.predictor.setup(data.labels.bincount(minlength=data.classes))
        self.predictor.to(data.labels.device)
        self.stage = self.start_stage(0)
        stages = [self.stage, *map(self.start_stage, range(1, len(recipe.stages)))]
        self.predictor.check(stages[-1].groups[0].terms)
        self._budgets = [stage.steps_per_epoch * stage.train.epochs for stage in stages]
        self.outcomes: list[dict[str, Any]] = []
        """What each finished stage kept."""
        self._due = 0.0

    def start_stage(self, index: int, previous: StageRun | None = None) -> StageRun:
        return StageRun(self.recipe, index, self.networks, self.data, previous)

    def train(
        self, folder: RunFolder, listeners: Sequence[Listener] = (), shared: Path | None = None
    ) -> list[Network]:
        """Go on from the folder's checkpoint, if it has one. Gives the networks to predict with.

        Runs with one `shared` folder train the source-only stages that they have in common once.
        """
        write_text(folder.file(RECIPE), self.recipe.to_yaml())
        common = shared_stages(shared, self.recipe, self.networks, self.data) if shared else []
        self._resume(folder)
        while True:
            if self.stage.index < len(common):
                self._share_stage(common[self.stage.index], folder, listeners)
            self._run_stage(folder, listeners)
            self._close_stage()
            if len(self.outcomes) == len(self.recipe.stages):
                picked = self.stage.picked(self.predictor)
                return [picked[group] for group in self.outcomes[-1]["kept_groups"]]
            self.stage = self.start_stage(len(self.outcomes), self.stage)

    def _resume(self, folder: RunFolder) -> None:
        checkpoint = processes.from_first(folder.load_checkpoint)
        self.history = History(folder.file(HISTORY), checkpoint["history"] if checkpoint else 0)
        if checkpoint is None:
            return
        self.outcomes = checkpoint["outcomes"]
        if self.outcomes:
            self.stage = self.start_stage(len(self.outcomes))
        self.stage.load_state(checkpoint["stage"])

    def _share_stage(
        self, common: SharedStage, folder: RunFolder, listeners: Sequence[Listener]
    ) -> None:
        with common.lock:
            if common.trained:
                common.copy_to(folder)
                self._resume(folder)
            else:
                self._run_stage(folder, listeners, kept=True)
                common.copy_from(folder)

    def _run_stage(
        self, folder: RunFolder, listeners: Sequence[Listener], kept: bool = False
    ) -> None:
        """With `kept`, the stage's end is saved even if no checkpoint is due."""
        if not self.stage.epoch:
            self.stage.begin()
        while not self.stage.done:
            self._run_epoch(listeners)
            due = (kept and self.stage.done) or time.monotonic() >= self._due
            if due and processes.is_first():
                self._save(folder)

    def _save(self, folder: RunFolder) -> None:
        start = time.monotonic()
        state = {"stage": self.stage.state(), "outcomes": self.outcomes}
        folder.save_checkpoint(state | {"history": self.history.secure()})
        self._due = start + (time.monotonic() - start) / _CHECKPOINT_SHARE

    def _run_epoch(self, listeners: Sequence[Listener]) -> None:
        stage, history = self.stage, self.history
        label = f"{stage.stage.name} epoch {stage.epoch + 1}/{stage.train.epochs}".strip()
        if stage.epoch:
            label += f", {stage.train.selector.name} {max(stage.selection.scores):.3f}"
        before, total = sum(self._budgets[: stage.index]), sum(self._budgets)
        with at_most_threads(stage.train.threads):
            for record in stage.train_epoch():
                history.add_step(stage.index, record)
                done = before + record.progress.step + 1
                for listener in listeners:
                    listener(Status(label, done, total, done / total))
        history.flush()
        weights = [p.detach().sum() for group in stage.groups for p in group.parameters()]
        if not torch.stack(weights).isfinite().all():
            raise diverged(f"A weight is not finite after epoch {stage.epoch}")
        history.add_epoch(stage.index, stage.epoch, stage.select(self.predictor))

    def _close_stage(self) -> None:
        selection = self.stage.selection
        selection.restore(self.stage.groups)
        if selection.within_warmup:
            log.warning(
                "Training ended after %d of its %g warm-up epochs, so the last weights are kept.",
                *(self.stage.epoch, self.stage.warmup),
            )
        self.outcomes.append(
            {
                "epochs": self.stage.epoch,
                "chosen_epochs": selection.epochs,
                "scores": selection.scores,
                "kept_groups": self.predictor.keep(selection.scores),
                "within_warmup": selection.within_warmup,
            }
        )
