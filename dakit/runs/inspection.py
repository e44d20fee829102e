"""What a run keeps for its report, so that reporting needs neither the data nor any plugin."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import save

from dakit.data.domain import Domain
from dakit.data.splits import Labelled
from dakit.interfaces.rows import Rows
from dakit.training.model import Model
from dakit.utils.sampling import sample_ids

_SAMPLE_ROWS = 400
# Long texts are slow to encode, so fewer are drawn.
_SAMPLE_CHARACTERS, _FEWEST_ROWS = 60_000, 100
_DOUBTFUL_ROWS = 12
_EXAMPLES = 8
_EXAMPLE_TOKENS = 120


def _drawn(rows: Rows) -> list[int]:
    ids = sample_ids(len(rows), _SAMPLE_ROWS)
    lengths = np.cumsum([len(rows.texts[row]) if rows.texts else 0 for row in ids])
    return ids[: max(int((lengths <= _SAMPLE_CHARACTERS).sum()), _FEWEST_ROWS)]


class Inspection:
    """Compares the domains' features before and after training."""

    def __init__(self, source: Labelled, target: Rows, untrained: Model) -> None:
        self.source, self.target = source, target
        self.before = self._features(untrained, "before")

    def _features(self, model: Model, when: str) -> dict[str, NDArray[Any]]:
        """The first network's features on a sample of each domain."""
        domains = {"source": self.source.rows, "target": self.target}
        return {
            f"{role}_{when}": model.features(rows.take(_drawn(rows)), role == "target", groups=1)
            for role, rows in domains.items()
        }

    def file(self, model: Model, outputs: NDArray[Any]) -> bytes:
        """`outputs` are those of the target's rows."""
        arrays = self.before | self._features(model, "after")
        if model.task.has_classes:
            source = model.task.encode(self.source.labels).numpy()
            arrays["source_classes"] = source[_drawn(self.source.rows)]
            arrays["target_classes"] = outputs.argmax(1)[_drawn(self.target)]
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def findings(model: Model, target: Domain, outputs: NDArray[Any]) -> dict[str, Any]:
    """Some target rows with their predictions, and all its labels against theirs."""
    doubtful = examples = sample_ids(len(outputs), _DOUBTFUL_ROWS)
    confusion = []
    if model.task.has_classes:
        doubtful = outputs.max(1).argsort(kind="stable")[:_DOUBTFUL_ROWS].tolist()
        confusion = _confusion(target, model.task.classes, outputs.argmax(1))
    return {
        "confusion": confusion,
        "pictures": list(model.modality.pictures),
        "doubtful": [_describe(model, target, row, outputs) for row in doubtful],
        "examples": [
            _describe(model, target, row, outputs) | weights
            for row in examples[:_EXAMPLES]
            if (weights := _token_weights(model, target.rows.take([row])))
        ],
    }


def _confusion(target: Domain, classes: Sequence[str], predicted: NDArray[Any]) -> list[Any]:
    """For each true label, the number of its rows given each class."""
    pairs = Counter(zip(target.labels, predicted.tolist(), strict=True))
    present = target.label_counts()
    labels = [label for label in dict.fromkeys([*classes, *present]) if label in present]
    return [(label, [pairs[label, n] for n in range(len(classes))]) for label in labels]


def _describe(model: Model, target: Domain, row: int, outputs: NDArray[Any]) -> dict[str, Any]:
    return {
        "row": target.places[row] + 1,
        "shown": model.modality.show(target.rows, row),
        "label": target.labels[row],
        "prediction": str(model.task.columns(outputs[[row]])["prediction"][0]),
        "probability": float(outputs[row].max()) if model.task.has_classes else None,
    }


def _token_weights(model: Model, row: Rows) -> dict[str, Any]:
    """One row's tokens and the encoder's weights on them, if it has any."""
    if not (spelt := model.preprocessor.spell(row)):
        return {}
    (batch,) = model.batches(row)
    streams = model.networks[0].infer(batch, tokens=True).encoding.tokens
    weights = {
        name: value[:_EXAMPLE_TOKENS].tolist()
        for name, value in streams.items()
        if value.dim() == 1
    }
    if not weights:
        return {}
    marked = batch.tokens.get("aspect", torch.zeros(batch.layout.total, dtype=torch.bool))
    return {
        "tokens": spelt[:_EXAMPLE_TOKENS],
        "marked": marked[:_EXAMPLE_TOKENS].tolist(),
        "weights": weights,
    }
