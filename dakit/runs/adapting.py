"""Adapts a finished run to a new target, from the summary of its source."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from dakit.assessment.feature_space import FeatureSpace
from dakit.assessment.identity import TrainedRows
from dakit.assessment.labelled import LabelledRows
from dakit.assessment.observation import Observation, stand_in_summary
from dakit.data.domain import Domain
from dakit.evaluation.labelling import check_scorable
from dakit.interfaces.network import Network
from dakit.recipe.follow_up import follow_up_for
from dakit.recipe.specs import ComponentSpec
from dakit.runs.concluding import Fit, Rival, Target, conclude
from dakit.runs.folder import FORMAT, HISTORY, MANIFEST, METRICS, RECIPE, json_bytes
from dakit.runs.job import split_target, versions
from dakit.runs.run import Run
from dakit.runs.teaching import check_teachable
from dakit.training.isolation import isolated
from dakit.training.model import Model

_KEPT_METRICS = ("task", "source_validation", "predictions", "training_shares", "adapting_stages")


def adapt(run: Run, domain: Domain, labelled: LabelledRows | None = None) -> Fit:
    """`run` and its model stay as they are."""
    run.require_assessable()
    model = run.model
    adapted, scored = split_target(domain, model.architecture.data, run.seed, model.task)
    check_scorable(scored, model.task)
    if labelled:
        check_teachable(labelled, model.task)
    # Earlier labels are built on, unless some come again: those must be new to be cross-validated.
    taught = bool(len(run.trained.labelled))
    builds_on = taught and not (labelled and run.trained.were_labelled(labelled.rows).any())
    stages, start = _plan(run, builds_on)
    with isolated(str(model.device)):
        seen = Observation.of(model, adapted.rows, labelled)
        summary = run.summary or stand_in_summary(seen)
        space = FeatureSpace.of(model, summary, seen.features, run.seed)
        found, notes = space.run(stages, start, shares=_assumed_shares(run, builds_on, seen))
        metrics = {key: run.metrics[key] for key in _KEPT_METRICS if key in run.metrics}
        metrics["predictions"] = metrics["predictions"] | {"adapts": True}
        new = replace(
            run,
            model=found,
            metrics=metrics | {"notes": list(notes), "stages": []},
            trained=run.trained if builds_on else TrainedRows(run.trained.source),
        )
        rival = Rival("the run that it was adapted from", "before", model)
        return conclude(new, Target(adapted.rows, scored, labelled), rival, seen)


def _plan(run: Run, builds_on: bool) -> tuple[Sequence[ComponentSpec], Sequence[Network]]:
    """The stages to run, and the networks that they start from."""
    model: Model = run.model if builds_on else run.model.origin or run.model
    if builds_on or not (count := run.metrics.get("adapting_stages")):
        return run.follow_up.with_new_target, model.networks
    own = {"with_new_target": run.recipe["stages"][-count:]}
    stages = follow_up_for(model.task.spec["type"], own, RECIPE).with_new_target
    if count < len(run.recipe["stages"]):
        return stages, model.networks
    return stages, [network.replaced(transforms=[], calibrations=[]) for network in model.networks]


def _assumed_shares(run: Run, builds_on: bool, seen: Observation) -> Tensor | None:
    """The class shares of training. Where labels have since moved them, the predicted ones."""
    if not run.model.task.has_classes:
        return None
    trained = run.metrics.get("training_shares")
    shares = torch.tensor(trained) if trained and not builds_on else seen.outputs.mean(0)
    return shares.float().to(run.model.device)


def adapted_records(
    records: Mapping[str, bytes], fit: Fit, names: Mapping[str, str], changes: Mapping[str, Any]
) -> dict[str, bytes]:
    """The records of the new run. `names` are those of its data, and `changes` to its manifest."""
    manifest = json.loads(records[MANIFEST])
    data = {"source": manifest["data"]["source"]} | {k: Path(x).name for k, x in names.items()}
    manifest |= {"format": FORMAT, "data": data, "adapted": True, "hashes": {}, **changes}
    manifest["versions"] = manifest.get("versions", {}) | versions()
    own = {MANIFEST: json_bytes(manifest), METRICS: json_bytes(fit.metrics), HISTORY: b""}
    return {RECIPE: records[RECIPE]} | own | fit.run.files()
