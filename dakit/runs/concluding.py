"""How `train` and `adapt` end: they learn from any labelled rows, predict, assess and score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dakit.assessment.estimates import can_assess
from dakit.assessment.identity import TrainedRows
from dakit.assessment.labelled import LabelledRows
from dakit.assessment.observation import Observation
from dakit.data.domain import Domain
from dakit.evaluation.metrics import reliability, score
from dakit.interfaces.rows import Rows
from dakit.runs.assessing import described, estimated, measured
from dakit.runs.run import Run
from dakit.runs.teaching import Lesson, teach
from dakit.training.model import Model

_ROUNDING = 1e-4


@dataclass(frozen=True)
class Target:
    adapted: Rows
    """The rows that training may see."""
    scored: Domain
    """The rows to predict, with their labels. No stage ever receives them."""
    labelled: LabelledRows | None = None


@dataclass(frozen=True)
class Rival:
    """What a run's predictions are compared with."""

    name: str
    title: str
    """Its row in the table of scores."""
    model: Model | None
    """None stands for the reference in the source's summary."""


@dataclass(frozen=True)
class Fit:
    run: Run
    history: Sequence[dict[str, Any]] = ()
    target: Domain | None = None
    """Without the labels of rows that trained the model."""
    target_outputs: NDArray[Any] | None = None
    reliability: dict[str, Any] | None = None

    @property
    def model(self) -> Model:
        return self.run.model

    @property
    def metrics(self) -> dict[str, Any]:
        return self.run.metrics


def conclude(run: Run, target: Target, rival: Rival | None, seen: Observation | None = None) -> Fit:
    """`seen` is any earlier observation of the adapted and labelled rows by the run's encoders."""
    lesson = None
    if target.labelled:
        if seen:
            seen = seen.under(run.model)
        else:
            seen = Observation.of(run.model, target.adapted, target.labelled)
        lesson = teach(run, seen, target.labelled)
    taught, task = lesson.run if lesson else run, run.model.task
    scored = unseen_labels(target.scored, taught.trained)
    earlier = seen if scored.rows is target.adapted else None
    observation, outputs = Observation.of_all(taught.model, scored.rows, earlier)
    metrics = described(taught, outputs)
    if lesson and target.labelled:
        metrics |= measured(
            run, lesson.observation, metrics, target.labelled, lesson.held_out
        ).records()
    elif can_assess(task):
        metrics |= estimated(run, observation, metrics).records()
    if any(scored.labels):
        metrics["target"] = score(scored.labels, outputs, task)
    if rival and can_assess(task):
        metrics["adaptation"] = _change(run, rival, observation, scored.labels)
    calibration = _reliability(run, target, scored, outputs, lesson) if task.has_classes else None
    return Fit(replace(taught, metrics=metrics), (), scored, outputs, calibration)


def unseen_labels(domain: Domain, trained: TrainedRows) -> Domain:
    """The domain, without the labels of the rows that were given with `--labelled`."""
    given = trained.were_labelled(domain.rows)
    return replace(
        domain, labels=["" if g else x for g, x in zip(given, domain.labels, strict=True)]
    )


def _change(run: Run, rival: Rival, seen: Observation, labels: Sequence[str]) -> dict[str, Any]:
    """How the predictions differ from the rival's, on the observed sample."""
    if rival.model:
        theirs = rival.model.classify(seen.features)
    else:
        assert run.summary is not None
        theirs = run.summary.outputs(seen.features).numpy()
    ours, task = seen.outputs.numpy(), run.model.task
    found: dict[str, Any] = {"against": rival.name, "title": rival.title}
    if task.has_classes:
        found["changed"] = float(np.mean(ours.argmax(1) != theirs.argmax(1)))
        found["predicted_counts"] = np.bincount(theirs.argmax(1), minlength=task.width).tolist()
    else:
        # Rounding alone moves them a little, since rows are grouped differently.
        same = np.allclose(ours, theirs, 0, _ROUNDING * ours.std())
        found["moved"] = 0.0 if same else float(abs(ours - theirs).mean())
    sampled = [labels[row] for row in seen.sampled]
    if any(sampled) and (found.get("changed") or found.get("moved")):
        found["target"] = score(sampled, theirs, task)
    return found


def _reliability(
    run: Run, target: Target, scored: Domain, outputs: NDArray[Any], lesson: Lesson | None
) -> dict[str, Any] | None:
    if any(scored.labels):
        return reliability(scored.labels, outputs, run.model.task)
    if lesson and target.labelled:
        return reliability(target.labelled.labels, lesson.held_out.numpy(), run.model.task)
    return None
