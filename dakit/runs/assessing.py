"""Assesses a run's predictions for some rows, with or without a few of their labels."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from dakit.assessment import estimates, judgement
from dakit.assessment.judgement import Assessment
from dakit.assessment.labelled import LabelledRows
from dakit.assessment.observation import Observation
from dakit.data.domain import Domain
from dakit.evaluation.metrics import collapsed_to, predicted_counts
from dakit.evaluation.verdict import failure_signs, signs_in
from dakit.runs.run import Run
from dakit.training.isolation import isolated
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)

FEWEST_LABELLED = 2


def assess(run: Run, domain: Domain, labelled: LabelledRows | None = None) -> Assessment:
    """The labels in `domain` itself are not read."""
    run.require_assessable()
    require_rows(domain)
    model, rows = run.model, domain.rows
    labelled = _unseen(run, labelled) if labelled else None
    with isolated(str(model.device)):
        if not labelled:
            observation = Observation.of(model, rows)
            return estimated(run, observation, described(run, observation.outputs.numpy()))
        # No labelled row stands for the rows that trained the model, so they are left out.
        if len(fresh := np.flatnonzero(~run.trained.include(rows))):
            rows = rows.take(fresh.tolist())
        observation = Observation.of(model, rows, labelled)
        return measured(run, observation, described(run, observation.outputs.numpy()), labelled)


def require_rows(domain: Domain) -> None:
    if not domain:
        raise UserError(f"There is no usable row in {domain.summary('target')}.")


def described(run: Run, outputs: NDArray[Any]) -> dict[str, Any]:
    """The run's metrics, with its description of the predictions changed to these."""
    task = run.model.task
    predictions = run.metrics["predictions"] | {"on": "target"} | predicted_counts(outputs, task)
    return run.metrics | {"collapsed_to": collapsed_to(outputs, task), "predictions": predictions}


def estimated(run: Run, observation: Observation, metrics: dict[str, Any]) -> Assessment:
    opinions, validation = run.opinions(observation.thinned()), metrics["source_validation"]
    margin, learnt = run.follow_up.margin, bool(len(run.trained.labelled))
    trained = any(p.requires_grad for encoder in run.model.encoders for p in encoder.parameters())
    shift = 1.0 if opinions.shift is None else max(opinions.shift, margin.hidden_shift * trained)
    found = estimates.without_labels(
        opinions, observation.outputs, shift, validation, margin, run.model.task
    )
    signs = [*signs_in(metrics), judgement.lead_sign(found)]
    signs += [judgement.UNKNOWN_SOURCE] * (run.summary is None)
    basis = judgement.unlabelled_basis(shift, shift == opinions.shift, learnt)
    return Assessment(found, basis, signs)


def measured(
    run: Run,
    observation: Observation,
    metrics: dict[str, Any],
    labelled: LabelledRows,
    held_out: Tensor | None = None,
) -> Assessment:
    """If the rows trained the model, `held_out` has their outputs in cross-validation."""
    coverage, opinions = run.follow_up.coverage, run.opinions(observation)
    found = estimates.with_labels(opinions, labelled, coverage, run.model.task, held_out)
    basis = judgement.labelled_basis(len(labelled), labelled.picked, coverage, held_out is not None)
    return Assessment(found, basis, [*failure_signs(metrics), judgement.lead_sign(found)])


def _unseen(run: Run, labelled: LabelledRows) -> LabelledRows | None:
    task, trained = run.model.task, run.trained.include(labelled.rows)
    if not task.has_classes:
        labelled.check_learnable(task)
    elif unknown := [x[:30] for x in dict.fromkeys(labelled.labels) if task.problem_with(x)]:
        log.warning(
            "%s has labels that the source lacks: %s. They count as misses. The source has %s.",
            *(labelled.name, ", ".join(unknown[:8]), ", ".join(task.classes[:12])),
        )
    if trained.any():
        log.warning(
            "%d of the %d labelled rows trained this model, so they do not score it. %s",
            *(trained.sum(), len(labelled)),
            "Its metrics.json has their cross-validation." * bool(len(run.trained.labelled)),
        )
    if len(unseen := labelled.take(~trained)) >= FEWEST_LABELLED:
        return unseen
    log.warning("Too few labelled rows are left to measure with, so no label is used.")
    return None
