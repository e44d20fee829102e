"""A fit in memory: `prepare` a job's data, then `fit` it. Nothing here touches a run folder."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dakit.assessment.estimates import can_assess
from dakit.assessment.identity import TrainedRows
from dakit.assessment.labelled import LabelledRows
from dakit.assessment.observation import SAMPLE_ROWS
from dakit.data.domain import Domain
from dakit.data.splits import Source
from dakit.evaluation.labelling import check_scorable
from dakit.evaluation.metrics import collapsed_to, score, summarise
from dakit.interfaces.callbacks import Callback
from dakit.interfaces.network import Network, Preprocessor
from dakit.interfaces.stages import State
from dakit.interfaces.step import TrainingData
from dakit.recipe.follow_up import follow_up_for
from dakit.runs.concluding import Fit, Rival, Target, conclude
from dakit.runs.job import Job
from dakit.runs.run import Run
from dakit.runs.summarising import summarise_source
from dakit.runs.teaching import check_teachable
from dakit.training import distributed, preparation
from dakit.training.isolation import isolated
from dakit.training.model import Model
from dakit.training.trainer import Checkpoints, Trainer
from dakit.utils.sampling import sorted_sample

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    job: Job
    source: Source
    target: Target | None
    """The trainer never receives it."""
    preprocessor: Preprocessor
    data: TrainingData

    @property
    def scored(self) -> Domain | None:
        return self.target.scored if self.target else None

    def trainer(self) -> Trainer:
        return Trainer(self.job.recipe, self.preprocessor, self.data)

    def model(self, state: State) -> Model:
        sample, parts = self.data.source.part(slice(1)), (state.preprocessor, state.predictor)
        reads, device = (
            (self.job.recipe, self.job.modality(), self.source.task),
            sample.layout.device,
        )

        def of(networks: Sequence[Network]) -> Model:
            widths = [network.infer(sample).features.shape[1] for network in networks]
            return Model(*reads, *parts, networks, widths, device)

        model, earlier = of(state.networks), list(state.source_only)
        if earlier != list(state.networks) and {n.encoder for n in earlier} >= {*model.encoders}:
            return replace(model, origin=of(earlier))
        return model


def prepare(job: Job) -> Prepared:
    """Divides the source, fits the task and the preprocessor, and makes the tensors."""
    recipe, source = job.recipe, job.split_source()
    follow_up_for(recipe.task.entry.name, recipe.follow_up, "the recipe")
    target, rows, predicted = _target(job, source), None, []
    if target:
        rows = target.labelled.among(target.adapted)[0] if target.labelled else target.adapted
        predicted = [target.scored.rows, *([target.labelled.rows] if target.labelled else ())]
    tensors = preparation.prepare(recipe, source, rows, predicted, job.background)
    return Prepared(job, source, target, *tensors)


def _target(job: Job, source: Source) -> Target | None:
    if (domains := job.split_target(task := source.task)) is None:
        return None
    adapted, scored = domains
    check_scorable(scored, task)
    _warn_of_overlap(scored, source)
    if labelled := LabelledRows.of(job.labelled, job.recipe.data, task):
        check_teachable(labelled, task)
    return Target(adapted.rows, scored, labelled)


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
    state = trainer.fit(callbacks, checkpoints)
    with distributed.alone():
        run = _finished(prepared, state)
        fit = conclude(run, t, _rival(prepared, state, run)) if (t := prepared.target) else Fit(run)
    for note in fit.metrics["notes"]:
        log.info("%s", note)
    return replace(fit, history=trainer.history)


def _finished(prepared: Prepared, state: State) -> Run:
    """The run, with all that the source tells of it."""
    recipe, source, model = prepared.job.recipe, prepared.source, prepared.model(state)
    task, validation = source.task, source.validation
    held_out = sorted_sample(len(validation.rows), SAMPLE_ROWS)
    outputs, features = model.observe(validation.rows, held_out, in_target=False)
    about = {"on": "validation", "adapts": recipe.adapts}
    metrics = {
        "task": recipe.task.entry.name,
        "source_validation": score(validation.labels, outputs, task),
        "collapsed_to": collapsed_to(outputs, task),
        "predictions": about | summarise(outputs, source.training.labels, task),
        "notes": list(state.notes),
        "stages": list(state.outcomes),
        "training_shares": None if state.shares is None else state.shares.tolist(),
        # How many closing stages `adapt` can run again on features alone.
        "adapting_stages": 0 if recipe.descents else len(recipe.stages) - recipe.source_stages,
    }
    summary = (
        summarise_source(model, state, source, held_out, features) if can_assess(task) else None
    )
    return Run(model, recipe.dump(), metrics, summary, TrainedRows.of_source(source.training.rows))


def _rival(prepared: Prepared, state: State, run: Run) -> Rival | None:
    if not prepared.job.recipe.adapts and not prepared.job.labelled:
        return None
    unchanged = not prepared.job.recipe.adapts or list(state.source_only) == list(state.networks)
    if model := run.model if unchanged else run.model.origin:
        return Rival("the source-only model", "source-only", model)
    return Rival("a linear head that saw only the source, on the same encoder", "linear head", None)


def _warn_of_overlap(target: Domain, source: Source) -> None:
    if any(target.labels):
        seen = set(source.training.rows.contents())
        if shared := sum(content in seen for content in target.rows.contents()):
            log.warning("%d target rows are in the source too, which flatters their score.", shared)
