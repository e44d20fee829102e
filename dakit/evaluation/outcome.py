"""Everything that is measured on a run, from outside its training."""

from typing import Any

from dakit.data.domain import Domain
from dakit.data.splits import Source
from dakit.evaluation.curve import CURVE, Curve
from dakit.evaluation.inspection import Inspection
from dakit.evaluation.metrics import collapsed_to, score
from dakit.evaluation.predictions import prediction_table, write_csv
from dakit.training.folder import PREDICTIONS, RunFolder
from dakit.training.model import Model
from dakit.training.trainer import Listener


class Evaluation:
    def __init__(
        self, folder: RunFolder, source: Source, target: Domain | None, live: Model
    ) -> None:
        """`live` holds the networks that are about to be trained."""
        self.folder, self.source, self.target, self.live = folder, source, target, live
        if target:
            self.inspection = Inspection(source.training, target)
            self.before = self.inspection.features(live, "before")

    def listeners(self, curve_points: int) -> list[Listener]:
        if curve_points and self.target and any(self.target.labels):
            return [Curve(self.live, self.target, curve_points, self.folder.file(CURVE))]
        return []

    def finish(self, model: Model) -> dict[str, Any]:
        """Writes the target's predictions and the report's material, and gives the metrics."""
        validation, target = self.source.validation, self.target
        probabilities = model.probabilities(validation.rows)
        metrics: dict[str, Any] = {
            "source_validation": score(validation.labels, probabilities, model.classes)
        }
        if target:
            probabilities = model.probabilities(target.rows)
            write_csv(
                prediction_table(target, probabilities, model.classes),
                self.folder.file(PREDICTIONS),
            )
            self.inspection.save(self.folder, model, self.before, probabilities)
            if any(target.labels):
                metrics["target"] = score(target.labels, probabilities, model.classes)
        return metrics | {"collapsed_to": collapsed_to(probabilities, model.classes)}
