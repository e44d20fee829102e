"""A fit that fills a run folder, and can be resumed from it."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dakit.assessment.shift import differences
from dakit.evaluation.predictions import prediction_table, to_csv
from dakit.interfaces.callbacks import Callback, Status
from dakit.runs.adapting import adapt, adapted_records
from dakit.runs.checkpoints import FolderCheckpoints
from dakit.runs.concluding import Fit
from dakit.runs.curve import Curve
from dakit.runs.fitting import Prepared, prepare, train
from dakit.runs.folder import (
    CURVE,
    FEATURES,
    FINDINGS,
    HISTORY,
    MANIFEST,
    METRICS,
    PREDICTIONS,
    RECIPE,
    SETTINGS,
    RunFolder,
    json_bytes,
)
from dakit.runs.inspection import Inspection, findings
from dakit.runs.job import Job
from dakit.runs.opened import Inputs, OpenedRun
from dakit.runs.outputs import table_digests
from dakit.runs.saving import model_files
from dakit.runs.sharing import shared_stages
from dakit.training import distributed
from dakit.training.duration import estimate, in_words
from dakit.training.isolation import isolated
from dakit.training.trainer import Trainer
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)

Listener = Callable[[Status, float], None]
"""Takes a fit's status, and the share of its time that has passed."""


def run_job(
    job: Job,
    out: Path,
    resume: bool = False,
    listener: Listener | None = None,
    curve_points: int = 0,
    shared: Path | None = None,
) -> dict[str, Any]:
    """Gives the run's metrics. With a `listener`, someone waits, and is told for how long.

    Runs with one `shared` folder train the source-only stages that they have in common once.
    """
    folder = RunFolder(out)
    folder.check_usable(resume)
    with isolated(job.recipe.device):
        prepared = prepare(job)
        waiting = [_Progress(prepared, listener)] if listener and not folder.finished else []
        trainer = prepared.trainer()
        with folder.claim(job.manifest(), resume):
            if _has_work(job, folder.finished):
                _fill(folder, prepared, trainer, waiting, curve_points, shared)
    return folder.read_json(METRICS)


def run_worker(job: Job) -> None:
    """The part in `run_job` of each process under torchrun but the first. It leaves no file."""
    with isolated(job.recipe.device):
        trainer = prepare(job).trainer()
        if _has_work(job):
            trainer.fit()


def _has_work(job: Job, finished: bool = False) -> bool:
    """Whether there is training left, once the processes are known to have the same job."""
    if distributed.count() > 1:
        finished, hashes = distributed.from_first(lambda: (finished, job.hashes()))
        if unlike := [what for what, own in job.hashes().items() if own != hashes[what]]:
            raise UserError(
                f"This process has another {unlike[0]} than the first. Make them alike."
            )
    return not finished


def _fill(
    folder: RunFolder,
    prepared: Prepared,
    trainer: Trainer,
    callbacks: Sequence[Callback],
    curve_points: int,
    shared: Path | None,
) -> None:
    recipe, source, target = prepared.job.recipe, prepared.source.training, prepared.scored
    folder.write_bytes(RECIPE, recipe.to_yaml().encode())
    with distributed.alone():
        untrained = prepared.model(trainer.start)
        inspection = Inspection(source, target.rows, untrained) if target else None
    if curve_points and target and any(target.labels) and untrained.task.has_classes:
        callbacks = [*callbacks, Curve(untrained, target, curve_points, folder.file(CURVE))]
    common = shared_stages(shared, recipe, trainer.start) if shared else []
    checkpoints = FolderCheckpoints(folder, len(recipe.stages), common)
    fit = train(prepared, trainer, [*callbacks, _HistoryFile(folder.file(HISTORY))], checkpoints)
    files = fit.run.files() | {METRICS: json_bytes(fit.metrics)}
    with distributed.alone():
        shifted = differences(source.rows, target.rows) if target else {}
        files |= _target_files(fit, shifted)
        if inspection and fit.target_outputs is not None:
            files[FEATURES] = inspection.file(fit.model, fit.target_outputs)
    folder.write_files(model_files(fit.model) | files)


def record_adaptation(opened: OpenedRun, inputs: Inputs, out: Path) -> dict[str, Any]:
    """Adapts a run into a new folder, and gives the new run's metrics."""
    fit, names = adapt(opened.run, inputs.domain, inputs.labelled), {"target": inputs.domain.name}
    for note in fit.metrics["notes"]:
        log.info("%s", note)
    names |= {"labelled": inputs.labelled.name} if inputs.labelled else {}
    digests = [*opened.file_digests, *table_digests(inputs.paths)]
    changes = {"columns": asdict(opened.columns), "file_digests": digests}
    files = adapted_records(opened.records, fit, names, changes) | _target_files(fit, {})
    python = opened.folder.read_json(SETTINGS).get("python")
    with (folder := RunFolder(out)).claim(json.loads(files[MANIFEST]), resume=False):
        folder.write_files(model_files(fit.model, python) | files)
    return fit.metrics


def _target_files(fit: Fit, shifted: dict[str, Any]) -> dict[str, bytes]:
    if fit.target is None or fit.target_outputs is None:
        return {}
    table = prediction_table(fit.target, fit.target_outputs, fit.model.task)
    found = findings(fit.model, fit.target, fit.target_outputs)
    found |= {"shifted": shifted, "reliability": fit.reliability}
    return {PREDICTIONS: to_csv(table).encode(), FINDINGS: json_bytes(found)}


class _HistoryFile(Callback):
    def __init__(self, path: Path) -> None:
        self.file = path.open("w", encoding="utf-8")

    def on_metrics(self, metrics: dict[str, Any]) -> None:
        self.file.write(json.dumps(metrics) + "\n")
        if "step" not in metrics:
            self.file.flush()

    def on_end(self) -> None:
        self.file.close()


class _Progress(Callback):
    """Times a few trial steps where that tells the whole run's time, and passes on the progress."""

    def __init__(self, prepared: Prepared, listener: Listener) -> None:
        recipe, self.listener, self.expected = prepared.job.recipe, listener, None
        if distributed.count() == 1 and recipe.descents == recipe.stages:
            self.expected = estimate(prepared.trainer(), len(prepared.scored or ()))
            log.info("On this machine the whole run takes %s.", in_words(self.expected.total))

    def on_step(self, status: Status) -> None:
        if self.expected:
            self.listener(status, self.expected.share_done(status.steps))
        else:
            self.listener(status, status.steps / status.total_steps)
