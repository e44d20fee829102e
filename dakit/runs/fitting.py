"""A fit in memory: `prepare` a job's data, then `fit` it. Nothing here touches a run folder."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from dakit.data.domain import Domain
from dakit.data.splits import Source
from dakit.evaluation.labelling import check_scorable
from dakit.evaluation.metrics import collapsed_to, score, summarise
from dakit.interfaces.callbacks import Callback
from dakit.interfaces.network import Preprocessor
from dakit.interfaces.stages import State
from dakit.interfaces.step import TrainingData
from dakit.runs.job import Job
from dakit.training import distributed, preparation
from dakit.training.isolation import isolated
from dakit.training.model import Model
from dakit.training.trainer import Checkpoints, Trainer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    job: Job
    source: Source
    scored: Domain | None
    """The target's rows to predict, with their labels. The trainer never receives them."""
    preprocessor: Preprocessor
    data: TrainingData

    def trainer(self) -> Trainer:
        return Trainer(self.job.recipe, self.preprocessor, self.data)

    def model(self, state: State) -> Model:
        sample, parts = self.data.source.part(slice(1)), (state.preprocessor, state.predictor)
        widths = [network.infer(sample).features.shape[1] for network in state.networks]
        reads = self.job.recipe, self.job.modality(), self.source.task
        return Model(*reads, *parts, state.networks, widths, self.data.labels.device)


@dataclass(frozen=True)
class Fit:
    model: Model
    metrics: dict[str, Any]
    history: Sequence[dict[str, Any]]
    target_outputs: NDArray[Any] | None


def prepare(job: Job) -> Prepared:
    """Divides the source, fits the task and the preprocessor, and makes the tensors."""
    source = job.split_source()
    adapted, scored = job.split_target(source.task) or (None, None)
    if scored:
        check_scorable(scored, source.task)
        _warn_of_overlap(scored, source)
    rows, predicted = adapted.rows if adapted else None, [scored.rows] if scored else []
    tensors = preparation.prepare(job.recipe, source, rows, predicted, job.background)
    return Prepared(job, source, scored, *tensors)


def fit(job: Job, callbacks: Sequence[Callback] = ()) -> Fit:
    with isolated(job.recipe.device):
        prepared = prepare(job)
        return train(prepared, prepared.trainer(), callbacks)


def train(
    prepared: Prepared,
    trainer: Trainer,
    callbacks: Sequence[Callback] = (),
    checkpoints: Checkpoints | None = None,
) -> Fit:
    """Runs the stages, and only then scores the target."""
    state, source, target = trainer.fit(callbacks, checkpoints), prepared.source, prepared.scored
    for note in state.notes:
        log.info("%s", note)
    with distributed.alone():
        model = prepared.model(state)
        outputs = model.outputs(source.validation.rows, in_target=False)
        metrics: dict[str, Any] = {"task": prepared.job.recipe.task.entry.name}
        metrics["source_validation"] = score(source.validation.labels, outputs, source.task)
        outputs = model.outputs(target.rows) if target else outputs
    if target and any(target.labels):
        metrics["target"] = score(target.labels, outputs, source.task)
    metrics["collapsed_to"] = collapsed_to(outputs, source.task)
    about = {"on": "target" if target else "validation", "adapts": prepared.job.recipe.adapts}
    metrics["predictions"] = about | summarise(outputs, source.training.labels, source.task)
    metrics |= {"notes": list(state.notes), "stages": list(state.outcomes)}
    return Fit(model, metrics, trainer.history, outputs if target else None)


def _warn_of_overlap(target: Domain, source: Source) -> None:
    if any(target.labels):
        seen = set(source.training.rows.contents())
        if shared := sum(content in seen for content in target.rows.contents()):
            log.warning("%d target rows are in the source too, which flatters their score.", shared)
