"""A trained model: all that prediction needs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dakit.interfaces.batch import Batch
from dakit.interfaces.modality import Modality
from dakit.interfaces.network import Network, Preprocessor, View
from dakit.interfaces.policies import Predictor
from dakit.interfaces.rows import Rows
from dakit.interfaces.task import Task
from dakit.recipe.schema import Architecture
from dakit.training.hardware import choose_dtype
from dakit.training.preparation import as_batch
from dakit.utils.precision import products_in
from dakit.utils.threads import map_on_cores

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

    def batches(self, rows: Rows, in_target: bool = True) -> Iterator[Batch]:
        for chunk in rows.chunks(_ROWS_A_CHUNK):
            yield as_batch(self.preprocessor, chunk, in_target).to(self.device)

    def outputs(self, rows: Rows, in_target: bool = True) -> NDArray[Any]:
        """[rows, the task's width]: the classes' probabilities, say, or the predicted number."""

        def combine(views: list[View]) -> Tensor:
            return self.task.combine(torch.cat([v.head_logits for v in views]), self.predictor)

        found = self._by_chunk(rows, in_target, self.networks, combine)
        return torch.cat(found).numpy() if found else np.empty((0, self.task.width), np.float32)

    def features(
        self, rows: Rows, in_target: bool = True, groups: int | None = None
    ) -> NDArray[Any]:
        """[rows, width]: the features of all networks, or of the first few, side by side."""

        def join(views: list[View]) -> Tensor:
            return torch.cat([view.features for view in views], 1)

        return torch.cat(self._by_chunk(rows, in_target, self.networks[:groups], join)).numpy()

    def _by_chunk(
        self,
        rows: Rows,
        in_target: bool,
        networks: Sequence[Network],
        combine: Callable[[list[View]], Tensor],
    ) -> list[Tensor]:
        @torch.no_grad()
        def one(chunk: Batch) -> Tensor:
            # The networks of a blend may share their encoder.
            encodings = {e: e(chunk) for e in dict.fromkeys(n.encoder for n in networks)}
            return combine([n.classify(chunk, encodings[n.encoder]) for n in networks]).cpu()

        found = list[Tensor]()
        with ExitStack() as stack:
            stack.enter_context(products_in(choose_dtype(self.architecture.precision, self.device)))
            for network in networks:
                stack.enter_context(network.evaluating())
            for batch in self.batches(rows, in_target):
                found += (map_on_cores if self.device.type == "cpu" else map)(one, batch.chunks())
        return found
