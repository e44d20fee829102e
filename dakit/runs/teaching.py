"""Teaches a fitted model with the target rows that a user has labelled."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from dakit.assessment.estimates import can_assess
from dakit.assessment.feature_space import FeatureSpace
from dakit.assessment.identity import row_keys
from dakit.assessment.labelled import LabelledRows
from dakit.assessment.observation import Observation, stand_in_summary
from dakit.interfaces.stages import Labels
from dakit.interfaces.task import Task
from dakit.runs.assessing import FEWEST_LABELLED
from dakit.runs.run import Run
from dakit.utils.errors import UserError

_FOLDS = 5


@dataclass(frozen=True)
class Lesson:
    run: Run
    """With the model that has learnt from all the labelled rows."""
    observation: Observation
    """Of the model before."""
    held_out: Tensor
    """Each labelled row's outputs from a model that learnt only from the other folds."""


def check_teachable(labelled: LabelledRows, task: Task) -> None:
    if not can_assess(task):
        raise UserError("Labelled target rows need a task with classes or one number a row.")
    labelled.check_learnable(task)
    if len(np.unique(row_keys(labelled.rows))) < FEWEST_LABELLED:
        raise UserError(f"{labelled.name}: label at least {FEWEST_LABELLED} different rows.")


def teach(run: Run, seen: Observation, labelled: LabelledRows) -> Lesson:
    """`seen` is the run's observation of the target and the labelled rows."""
    model, stages = run.model, run.follow_up.with_labels
    space = FeatureSpace.of(model, run.summary or stand_in_summary(seen), seen.features, run.seed)
    labels, start = (
        model.task.encode(labelled.labels),
        model.origin.networks if model.origin else (),
    )

    def given(kept: Tensor) -> Labels:
        return Labels(seen.labelled[kept].to(model.device), labels[kept].to(model.device))

    folds, held_out = _folds(labelled, run.seed), torch.empty_like(seen.outputs[seen.labelled])
    for fold in folds.unique():
        taught, _ = space.run(stages, model.networks, start, given(folds != fold))
        outputs = taught.classify(seen.features[seen.labelled[folds == fold]])
        held_out[folds == fold] = torch.tensor(outputs).double()
    taught, notes = space.run(stages, model.networks, start, given(folds >= 0))
    run = replace(
        run,
        model=taught,
        metrics=run.metrics | {"notes": [*run.metrics["notes"], *notes]},
        trained=run.trained.with_labelled(labelled.rows),
    )
    return Lesson(run, seen, held_out)


def _folds(labelled: LabelledRows, seed: int) -> Tensor:
    """Copies of a row share a fold."""
    distinct, groups = np.unique(row_keys(labelled.rows), return_inverse=True)
    return torch.tensor(np.random.default_rng(seed).permutation(len(distinct))[groups] % _FOLDS)
