"""Target accuracy as training goes on. It is written to a file, and the trainer never sees it."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch

from dakit.data.domain import Domain
from dakit.interfaces.callbacks import Callback, Status
from dakit.training.model import Model
from dakit.utils.files import write_text
from dakit.utils.sampling import sample_ids

_ROWS = 400


class Curve(Callback):
    """Scores each group of a model under training at a few, evenly spaced steps."""

    def __init__(self, model: Model, target: Domain, points: int, path: Path) -> None:
        self.model, self.points, self.path = model, points, path
        labelled = target.labelled()
        self.sample = labelled.take(sample_ids(len(labelled), _ROWS))
        # A resumed run has the points from before its break.
        self.scores: dict[str, Sequence[float]] = (
            json.loads(path.read_bytes()) if path.exists() else {}
        )

    def on_step(self, status: Status) -> None:
        if status.steps % max(status.total_steps // self.points, 1):
            return
        (batch,) = self.model.batches(self.sample.rows)
        with torch.no_grad():
            found = [self.model.predictor(n.infer(batch).head_logits) for n in status.networks]
        scores = [self.model.task.score(self.sample.labels, p.cpu().numpy()) for p in found]
        self.scores[str(status.steps)] = [each.get("accuracy", 0.0) for each in scores]
        write_text(self.path, json.dumps(self.scores))
