"""A trained model: all that prediction needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dakit.interfaces.batch import Batch, Segments
from dakit.interfaces.modality import Modality
from dakit.interfaces.network import IN_TARGET, Encoder, Encoding, Network, Preprocessor
from dakit.interfaces.policies import Predictor
from dakit.interfaces.rows import Rows
from dakit.interfaces.task import Task
from dakit.recipe.schema import Architecture
from dakit.training.hardware import choose_dtype
from dakit.training.preparation import as_batch
from dakit.utils.precision import products_in
from dakit.utils.threads import map_on_cores

T = TypeVar("T")
Encodings = Mapping[Encoder, Encoding]
FEATURES = "features"
_KEPT = "kept"
_ROWS_A_CHUNK = 20_000


@dataclass(frozen=True)
class Model:
    """Rows count as the target's unless `in_target` is false, which matters to transforms."""

    architecture: Architecture
    modality: Modality
    task: Task
    preprocessor: Preprocessor
    predictor: Predictor
    networks: Sequence[Network]
    widths: Sequence[int]
    """The width of the features that each network's heads receive."""
    device: torch.device
    knows_columns: bool = True
    """False if the run left the matching of columns to its preprocessor, as format 1 could."""
    origin: "Model | None" = None
    """The model before it adapted or learnt from labelled rows, from which `adapt` starts again.

    It shares its encoders with this one.
    """

    @property
    def encoders(self) -> list[Encoder]:
        """The distinct encoders, in an order that adapting does not change."""
        return list(dict.fromkeys(network.encoder for network in (self.origin or self).networks))

    def batches(self, rows: Rows, in_target: bool = True) -> Iterator[Batch]:
        for chunk in rows.chunks(_ROWS_A_CHUNK):
            yield as_batch(self.preprocessor, chunk, in_target).to(self.device)

    def outputs(self, rows: Rows, in_target: bool = True) -> NDArray[Any]:
        """[rows, the task's width]: the classes' probabilities, say, or the predicted number."""

        found = self._by_chunk(self.batches(rows, in_target), self.networks, self._combined)
        return torch.cat(found).numpy() if found else np.empty((0, self.task.width), np.float32)

    def observe(
        self, rows: Rows, kept: NDArray[Any] | None = None, in_target: bool = True
    ) -> tuple[NDArray[Any], Tensor]:
        """All rows' outputs and, from the same pass, the `encoders`' own features side by side.

        If the ascending row numbers `kept` are given, only those rows' features are kept.
        """
        wanted = (
            np.isin(np.arange(len(rows)), kept) if kept is not None else np.ones(len(rows), bool)
        )
        parts = np.split(wanted, range(_ROWS_A_CHUNK, len(rows), _ROWS_A_CHUNK))
        batches = (
            replace(batch, host=batch.host | {_KEPT: part})
            for batch, part in zip(self.batches(rows, in_target), parts, strict=True)
        )

        def both(chunk: Batch, encodings: Encodings) -> tuple[Tensor, Tensor]:
            kept = torch.tensor(chunk.host[_KEPT])
            return self._combined(chunk, encodings), self._joined(encodings)[kept]

        networks = [*self.networks, *(self.origin.networks if self.origin else ())]
        outputs, features = zip(*self._by_chunk(batches, networks, both), strict=True)
        return torch.cat(outputs).numpy(), torch.cat(features)

    def encode(self, batch: Batch) -> Tensor:
        """The features that `observe` gives, for rows that are preprocessed already."""
        networks = (self.origin or self).networks
        return torch.cat(self._by_chunk([batch], networks, lambda _, each: self._joined(each)))

    def _joined(self, encodings: Encodings) -> Tensor:
        return (
            torch.cat([encodings[encoder].features for encoder in self.encoders], 1).float().cpu()
        )

    @torch.no_grad()
    def classify(self, features: Tensor) -> NDArray[Any]:
        """The outputs for target rows with these features, as `observe` gives them."""
        batch = feature_batch(features, in_target=True).to(self.device)
        parts = map(Encoding, batch.rows[FEATURES].chunk(len(self.encoders), 1))
        with _evaluating(self.networks):
            return self._combined(batch, dict(zip(self.encoders, parts, strict=True))).numpy()

    def features(
        self, rows: Rows, in_target: bool = True, groups: int | None = None
    ) -> NDArray[Any]:
        """[rows, width]: the features of all networks, or of the first few, side by side."""

        networks = self.networks[:groups]

        def join(chunk: Batch, encodings: Encodings) -> Tensor:
            found = [n.transform(chunk, encodings[n.encoder].features) for n in networks]
            return torch.cat(found, 1).cpu()

        return torch.cat(self._by_chunk(self.batches(rows, in_target), networks, join)).numpy()

    def _combined(self, chunk: Batch, encodings: Encodings) -> Tensor:
        logits = [n.classify(chunk, encodings[n.encoder]).head_logits for n in self.networks]
        return self.task.combine(torch.cat(logits), self.predictor).cpu()

    def _by_chunk(
        self,
        batches: Iterable[Batch],
        networks: Sequence[Network],
        finish: Callable[[Batch, Encodings], T],
    ) -> list[T]:
        @torch.no_grad()
        def one(chunk: Batch) -> T:
            # The networks of a blend may share their encoder.
            return finish(chunk, {e: e(chunk) for e in dict.fromkeys(n.encoder for n in networks)})

        found, dtype = list[T](), choose_dtype(self.architecture.precision, self.device)
        with products_in(dtype), _evaluating(networks):
            for batch in batches:
                found += (map_on_cores if self.device.type == "cpu" else map)(one, batch.chunks())
        return found


def feature_batch(features: Tensor, in_target: bool) -> Batch:
    """Rows of which only the features are known."""
    count = len(features)
    rows = {FEATURES: features, "id": torch.arange(count)}
    return Batch(Segments(np.ones(count)), rows=rows, host={IN_TARGET: np.full(count, in_target)})


@contextmanager
def _evaluating(networks: Sequence[Network]) -> Iterator[None]:
    with ExitStack() as stack:
        for network in networks:
            stack.enter_context(network.evaluating())
        yield
