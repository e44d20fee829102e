"""A model, with what its run knows of its training. None of it is a row."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import safetensors.numpy
import safetensors.torch

from dakit.assessment.estimates import can_assess
from dakit.assessment.identity import TrainedRows
from dakit.assessment.observation import Observation, Opinions
from dakit.interfaces.assessment import SourceSummary
from dakit.recipe.blocks import Block, parse
from dakit.recipe.follow_up import FollowUp, follow_up_for
from dakit.runs.folder import HISTORY, MANIFEST, METRICS, RECIPE, SUMMARY, TRAINED, RunFolder
from dakit.runs.migrations import current_records
from dakit.training.model import Model
from dakit.utils.errors import UserError

_RECORDS = (MANIFEST, RECIPE, HISTORY, METRICS, SUMMARY, TRAINED)


@dataclass(frozen=True)
class Run:
    model: Model
    recipe: Mapping[str, Any]
    """As `recipe.yaml` has it."""
    metrics: dict[str, Any]
    summary: SourceSummary | None
    """None in format 1, and for a task that cannot be assessed."""
    trained: TrainedRows

    @classmethod
    def of(cls, model: Model, records: Mapping[str, bytes], path: Path = Path()) -> Self:
        """From the files that `read_records` gives. `path` is the run's, for errors."""
        folder, summary = RunFolder(path), None
        with folder.reading(RECIPE):
            recipe: Block = parse(records[RECIPE].decode(), str(path / RECIPE))
        with folder.reading(METRICS):
            current_records(metrics := json.loads(records[METRICS]), None)
            metrics["source_validation"] = dict(metrics["source_validation"])
        with folder.reading(SUMMARY):
            if SUMMARY in records:
                summary = SourceSummary(**safetensors.torch.load(records[SUMMARY]))
        return cls(model, recipe, metrics, summary, trained_rows(records, folder))

    def files(self) -> dict[str, bytes]:
        """Those that hold `summary` and `trained`."""
        found = {TRAINED: safetensors.numpy.save(vars(self.trained))}
        if self.summary:
            tensors = {name: tensor.contiguous() for name, tensor in vars(self.summary).items()}
            found[SUMMARY] = safetensors.torch.save(tensors)
        return found

    @property
    def seed(self) -> int:
        return self.recipe.get("seed", 0)

    @cached_property
    def follow_up(self) -> FollowUp:
        return follow_up_for(self.model.task.spec["type"], self.recipe.get("follow_up"), RECIPE)

    def require_assessable(self) -> None:
        if not can_assess(self.model.task):
            raise UserError(
                f"This needs a task with classes or one number a row, and the run's is "
                f"{self.model.task.spec['type']}. Use `dakit evaluate` on labelled rows."
            )

    def opinions(self, observation: Observation) -> Opinions:
        assessors = [spec.build() for spec in self.follow_up.assessors]
        usable = [x for x in assessors if self.model.task.has_classes or not x.needs_classes]
        if not usable:
            raise UserError("follow_up.assessors: all need classes, and this task has none.")
        return Opinions.of(observation, self.summary, usable)


def trained_rows(records: Mapping[str, bytes], folder: RunFolder) -> TrainedRows:
    with folder.reading(TRAINED):
        return TrainedRows(**safetensors.numpy.load(records[TRAINED]) if TRAINED in records else {})


def read_records(folder: RunFolder) -> dict[str, bytes]:
    """The files besides the model's own that quote no row."""
    files = map(folder.file, _RECORDS)
    return {file.name: file.read_bytes() for file in files if file.exists()}
