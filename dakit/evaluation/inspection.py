"""What a run keeps for its report, so that reporting needs neither the data nor any plugin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import save

from dakit.data.domain import Domain
from dakit.data.splits import Labelled
from dakit.interfaces.rows import Rows
from dakit.training.folder import RunFolder
from dakit.training.model import Model
from dakit.utils.files import replacing

FINDINGS = "inspection.json"
FEATURES = "inspection.safetensors"
_SAMPLE_ROWS = 400
# Long texts are slow to encode, so fewer are drawn.
_SAMPLE_CHARACTERS, _FEWEST_ROWS = 60_000, 100
_DOUBTFUL_ROWS = 12
_EXAMPLES = 8
_TEXT_LENGTH = 400
_EXAMPLE_TOKENS = 120


def sample_ids(rows: int, most: int = _SAMPLE_ROWS) -> list[int]:
    return np.random.default_rng(0).permutation(rows)[:most].tolist()


def _drawn(rows: Rows) -> list[int]:
    ids = sample_ids(len(rows))
    lengths = np.cumsum([len(rows.texts[row]) if rows.texts else 0 for row in ids])
    return ids[: max(int((lengths <= _SAMPLE_CHARACTERS).sum()), _FEWEST_ROWS)]


@dataclass(frozen=True)
class Inspection:
    source: Labelled
    target: Domain

    def features(self, model: Model, when: str) -> dict[str, NDArray[Any]]:
        """The first group's features on a sample of each domain."""
        domains = {"source": self.source.rows, "target": self.target.rows}
        return {
            f"{role}_{when}": model.features(rows.take(_drawn(rows)), groups=1)
            for role, rows in domains.items()
        }

    def save(
        self,
        folder: RunFolder,
        model: Model,
        before: dict[str, NDArray[Any]],
        probabilities: NDArray[Any],
    ) -> None:
        """`probabilities` are those of the target's rows."""
        source, predicted = (
            np.array(model.classes.numbers(self.source.labels)),
            probabilities.argmax(1),
        )
        arrays = before | self.features(model, "after")
        arrays["source_classes"] = source[_drawn(self.source.rows)]
        arrays["target_classes"] = predicted[_drawn(self.target.rows)]
        with replacing(folder.file(FEATURES)) as draft:
            draft.write_bytes(save(arrays))
        sureness = probabilities.max(1)
        findings = {
            "classes": model.classes.names,
            "source_counts": np.bincount(source).tolist(),
            "predicted_counts": np.bincount(predicted, minlength=len(model.classes)).tolist(),
            "confidence": float(sureness.mean()),
            "confusion": self._confusion(model, predicted),
            "doubtful": [
                self._describe(model, row, probabilities[row])
                for row in sureness.argsort(kind="stable")[:_DOUBTFUL_ROWS].tolist()
            ],
            "examples": [
                self._describe(model, row, probabilities[row]) | weights
                for row in sample_ids(len(predicted), _EXAMPLES)
                if (weights := _token_weights(model, self.target.rows.take([row])))
            ],
        }
        folder.write_json(FINDINGS, findings)

    def _confusion(self, model: Model, predicted: NDArray[Any]) -> list[tuple[str, list[int]]]:
        """For each true label, the number of its rows given each class."""
        labels = list(filter(None, self.target.labels))
        known = model.classes.including(labels)
        counts = np.zeros((len(known), len(model.classes)), int)
        labelled = list(map(bool, self.target.labels))
        np.add.at(counts, (np.array(known.numbers(labels), int), predicted[labelled]), 1)
        return [
            (name, row.tolist()) for name, row in zip(known.names, counts, strict=True) if row.any()
        ]

    def _describe(self, model: Model, row: int, probabilities: NDArray[Any]) -> dict[str, Any]:
        rows = self.target.rows
        text = rows.texts[row] if rows.texts else ""
        return {
            "row": self.target.places[row] + 1,
            "text": text[:_TEXT_LENGTH] + "…" * (len(text) > _TEXT_LENGTH),
            "aspect": text[slice(*rows.aspects[row])] if rows.aspects else "",
            "label": self.target.labels[row],
            "prediction": model.classes.names[probabilities.argmax()],
            "probability": float(probabilities.max()),
        }


def _token_weights(model: Model, row: Rows) -> dict[str, Any]:
    """One row's tokens and the encoder's weights on them, if it has any."""
    (batch,) = model.batches(row)
    streams = model.networks[0].infer(batch, tokens=True).encoding.tokens
    weights = {
        name: value[:_EXAMPLE_TOKENS].tolist()
        for name, value in streams.items()
        if value.dim() == 1
    }
    if not weights or not (spelt := model.preprocessor.spell(row)):
        return {}
    marked = batch.tokens.get("aspect", torch.zeros(batch.layout.total, dtype=torch.bool))
    return {
        "tokens": spelt[:_EXAMPLE_TOKENS],
        "marked": marked[:_EXAMPLE_TOKENS].tolist(),
        "weights": weights,
    }
