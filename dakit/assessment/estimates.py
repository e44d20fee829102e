"""Estimates how good predictions are, and what the rows hold, without labels and with a few."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dakit.assessment.intervals import Estimate, Guesses, Survey
from dakit.assessment.labelled import LabelledRows
from dakit.assessment.observation import Opinions
from dakit.interfaces.task import Task
from dakit.recipe.follow_up import Margin
from dakit.utils.numbers import as_number

# At this shift, the score on the source's validation rows no longer counts.
_NEAR = 0.15
_MOST_GAIN = 0.1
# Around a number, the margin is a share of the error, and so many times that around an accuracy.
_RELATIVE = 3.0
# Around a share it is so many times that, over the root of the number of classes.
_SHARE_REACH = 2.1
# Folds share their training rows, so plain intervals from cross-validation cover too seldom.
_FOLDS_INFLATION = 2.0
_MAE_OF_NORMAL = (2 / np.pi) ** 0.5


@dataclass(frozen=True)
class Estimates:
    scores: Mapping[str, Estimate]
    """`accuracy`; or `rmse`, `mae` and the labels' `mean`."""
    shares: Mapping[str, Estimate]
    constant: Estimate
    """The accuracy or RMSE of the best constant prediction."""
    labelled_rows: int = 0


def can_assess(task: Task) -> bool:
    return task.has_classes or ("rmse" in task.measures and task.width == 1)


def without_labels(
    opinions: Opinions,
    outputs: Tensor,
    shift: float,
    validation: Mapping[str, Any],
    margin: Margin,
    task: Task,
) -> Estimates:
    """`outputs` may be of more rows than `opinions`. `validation` has the source's scores."""
    nearness = max(1 - shift / _NEAR, 0)
    few = (1 / validation["rows"] + 1 / opinions.observation.rows) ** 0.5 / 2
    half = float(np.hypot(margin.least + margin.per_shift * min(shift, 1), few))
    if task.has_classes:
        return _classes(opinions, outputs, validation, nearness, half, margin, task.classes)
    return _numbers(opinions, float(outputs.mean()), validation, nearness, _RELATIVE * half)


def _classes(
    opinions: Opinions,
    outputs: Tensor,
    validation: Mapping[str, Any],
    nearness: float,
    half: float,
    margin: Margin,
    classes: Sequence[str],
) -> Estimates:
    predictions, known = opinions.evidence.predictions, validation.get("accuracy", 1.0)
    accuracies = (opinions.each * predictions).sum(2).mean(1)
    # A model that is poor on its source can still agree with the clusters of its own features.
    accuracy = min(float((opinions.consensus * predictions).sum(1).mean()), known + _MOST_GAIN)
    accuracy += nearness * (known - accuracy)
    half += margin.per_disagreement * float(accuracies.std(correction=0))
    # Half-way from the counted predictions to the median opinion.
    counted = outputs.argmax(1).bincount(minlength=len(classes)).double() / len(outputs)
    opined = counted + torch.cat([opinions.each.mean(1), counted[None]]).quantile(0.5, 0)
    shares = (opined / opined.sum()).tolist()
    share_half = half * _SHARE_REACH / len(classes) ** 0.5
    ranges = {name: _around(x, share_half) for name, x in zip(classes, shares, strict=True)}
    return Estimates({"accuracy": _around(accuracy, half)}, ranges, max(ranges.values()))


def _around(share: float, half: float) -> Estimate:
    return Estimate(share, max(share - half, 0.0), min(share + half, 1.0))


def _numbers(
    opinions: Opinions, mean: float, validation: Mapping[str, Any], nearness: float, half: float
) -> Estimates:
    """The squared error on the source, plus the squared distance to the second opinions."""
    outputs = opinions.evidence.outputs
    disagreement = float((opinions.each - outputs).square().mean()) * (1 - nearness)
    rmse = (validation["rmse"] ** 2 + disagreement) ** 0.5
    mae = validation["mae"] * rmse / validation["rmse"] if validation["rmse"] else None
    errors = {"rmse": rmse, "mae": _MAE_OF_NORMAL * rmse if mae is None else mae}
    scores = {name: Estimate(x, x / (1 + half), x * (1 + half)) for name, x in errors.items()}
    scores["mean"] = Estimate(mean, mean - half * rmse, mean + half * rmse)
    return Estimates(scores, {}, Estimate(*[validation["majority_rmse"]] * 3))


def with_labels(
    opinions: Opinions,
    labelled: LabelledRows,
    coverage: float,
    task: Task,
    held_out: Tensor | None = None,
) -> Estimates:
    """If the rows went on to train the model, `held_out` has their cross-validated outputs."""
    seen, evidence = opinions.observation, opinions.evidence
    inside = seen.holds_labelled and held_out is None
    survey = Survey(labelled.weights / labelled.weights.sum(), seen.rows, inside, coverage)
    truth = _truth(labelled.labels, task)
    prior = opinions.consensus if task.has_classes else evidence.outputs
    fitted, left_out = evidence.geometry.corrected(prior, seen.labelled, truth)
    if task.has_classes:
        fitted, left_out = fitted.clamp(0, 1), left_out.clamp(0, 1)
    sample = slice(len(seen.sampled))
    columns = [
        (truth[:, n].numpy(), Guesses(left_out[:, n].numpy(), fitted[sample, n].numpy()))
        for n in range(task.width)
    ]
    outputs = evidence.outputs[seen.labelled] if held_out is None else held_out
    scoring = survey if held_out is None else replace(survey, inflation=_FOLDS_INFLATION)
    if not task.has_classes:
        return _measured_numbers(scoring, *columns[0], outputs[:, 0].numpy())
    chosen, guesses = outputs.argmax(1, keepdim=True), None
    # The guesses and the cross-validated outputs learnt from the same labels, and would agree.
    if held_out is None:
        others = (fitted * evidence.predictions).sum(1)[sample]
        guesses = Guesses(left_out.gather(1, chosen)[:, 0].numpy(), others.numpy())
    accuracy = scoring.share(truth.gather(1, chosen)[:, 0].numpy(), guesses)
    shares = _summing_to(float(survey.weights @ truth.sum(1).numpy()), survey, columns)
    named = dict(zip(task.classes, shares, strict=True))
    return Estimates({"accuracy": accuracy}, named, max(shares), len(truth))


def _truth(labels: Sequence[str], task: Task) -> Tensor:
    """Shaped like outputs. A label that the model lacks has no class, and so counts as a miss."""
    if task.has_classes:
        return torch.tensor(np.array(labels, object)[:, None] == np.array(task.classes)).double()
    return torch.tensor([[as_number(label)] for label in labels], dtype=torch.float64)


def _summing_to(
    total: float, survey: Survey, columns: Sequence[tuple[Any, Guesses]]
) -> list[Estimate]:
    shares = [survey.share(*column) for column in columns]
    factor = total / max(sum(share.estimate for share in shares), 1e-12)
    return [
        Estimate(x := share.estimate * factor, min(share.low, x), max(share.high, x))
        for share in shares
    ]


def _measured_numbers(survey: Survey, truth: Any, guesses: Guesses, outputs: Any) -> Estimates:
    rmse = Estimate(*(x**0.5 for x in survey.size((truth - outputs) ** 2)))
    mae, mean = survey.size(abs(truth - outputs)), survey.mean(truth, guesses)
    constant = float(survey.weights @ (truth - mean.estimate) ** 2) ** 0.5
    scores = {"rmse": rmse, "mae": mae, "mean": mean}
    return Estimates(scores, {}, Estimate(constant, constant, constant), len(truth))
