"""Target accuracy as training goes on. It is written to a file, and the trainer never sees it."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch

from dakit.data.domain import Domain
from dakit.evaluation.inspection import sample_ids
from dakit.training.model import Model
from dakit.training.trainer import Status
from dakit.utils.files import write_text
from dakit.utils.scores import accuracy

CURVE = "target_curve.json"


class Curve:
    """A listener that scores each group of a model under training at a few, evenly spaced steps."""

    def __init__(self, model: Model, target: Domain, points: int, path: Path) -> None:
        self.model, self.points, self.path = model, points, path
        labelled = target.labelled()
        self.sample = labelled.take(sample_ids(len(labelled)))
        self.true = model.classes.including(self.sample.labels).numbers(self.sample.labels)
        # A resumed run has the points from before its break.
        self.scores: dict[str, Sequence[float]] = (
            json.loads(path.read_bytes()) if path.exists() else {}
        )

    def __call__(self, status: Status) -> None:
        if status.steps % max(status.total_steps // self.points, 1):
            return
        (batch,) = self.model.batches(self.sample.rows)
        with torch.no_grad():
            found = [self.model.predictor(n.infer(batch).head_logits) for n in self.model.networks]
        self.scores[str(status.steps)] = [accuracy(self.true, p.argmax(1).tolist()) for p in found]
        write_text(self.path, json.dumps(self.scores))
