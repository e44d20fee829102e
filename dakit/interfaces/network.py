"""The interfaces of the parts that make a prediction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from dakit.interfaces.batch import Batch, Indices, Segments
from dakit.interfaces.component import Component
from dakit.interfaces.export import Exportable, cannot_export
from dakit.interfaces.rows import Corpus, Rows

IN_TARGET = "in_target"
"""The entry of `Batch.host` that says which rows are the target's."""


class Preprocessor(ABC):
    """Turns rows into tensors. One is shared by all groups and saved with the run."""

    def fit(self, corpus: Corpus) -> None:
        """Learn what is needed, such as a vocabulary."""

    @abstractmethod
    def __call__(self, rows: Rows) -> Batch: ...

    def truncated(self, rows: Rows) -> int:
        """How many of the rows are too long to be read whole. It may be asked before `fit`."""
        return 0

    def decisions(self) -> list[str]:
        """A line for each guess of `fit` that changes results, which the user is shown."""
        return []

    def spell(self, rows: Rows) -> list[str]:
        """Each token as text, for reports."""
        return []

    def state(self) -> dict[str, Any]:
        """What `fit` learnt: each value is a tensor, or data that JSON can hold."""
        return {}

    def load_state(self, state: dict[str, Any]) -> None:
        """Stand in for `fit` when a run is opened."""


@dataclass(frozen=True)
class Encoding:
    features: Tensor
    """[rows, width]"""
    tokens: dict[str, Tensor] = field(default_factory=dict)
    """Streams, [tokens, width], and weights for reports, [tokens], in the batch's layout.

    The main stream is `states`.
    """


class Encoder(Component, nn.Module, ABC):
    """Turns a batch into one feature vector a row. The constructor only stores options."""

    kinds: Collection[str] = ("aspects", "documents")
    """The kinds of data that it reads."""
    input_width: int | None = None
    """Set by an encoder that adds a batch's `noise`, if it has any, to its tokens' vectors."""

    @abstractmethod
    def preprocessor(self) -> Preprocessor:
        """A new, unfitted preprocessor."""

    @abstractmethod
    def setup(self, preprocessor: Any) -> None:
        """Build the layers, with sizes from the fitted preprocessor."""

    @abstractmethod
    def forward(self, batch: Batch) -> Encoding: ...

    def perturb(self, batch: Batch) -> Batch:
        """The same rows under strong random noise that keeps their labels, as FixMatch needs."""
        return batch

    def exportable(self, preprocessor: Any, kind: str) -> Exportable:
        """A form for `dakit export`, for rows of this kind. It is asked of a copy of the model."""
        advice = "Train with an encoder that can, or serve this run with dakit itself."
        raise cannot_export("encoder", self, advice)


class TokenEncoder(Encoder):
    """An encoder in two halves, so that another can wrap it and replace either."""

    width: int
    """The width of `states`; set in `setup`."""

    @abstractmethod
    def token_states(self, batch: Batch) -> dict[str, Tensor]:
        """What becomes `Encoding.tokens`."""

    def pool(self, batch: Batch, tokens: dict[str, Tensor]) -> Encoding:
        """By default, the mean state of the aspect or, in a document, of all tokens."""
        return Encoding(batch.layout.mean(tokens["states"], batch.tokens.get("aspect")), tokens)

    def forward(self, batch: Batch) -> Encoding:
        return self.pool(batch, self.token_states(batch))


class Head(Component, nn.Module, ABC):
    """Turns features into logits. The constructor only stores options."""

    @abstractmethod
    def setup(self, features: int, classes: int) -> None: ...

    @abstractmethod
    def forward(self, features: Tensor) -> Tensor: ...

    def exportable(self) -> nn.Module:
        """A module with the same outputs, for a head that `torch.export` cannot trace."""
        return self


@dataclass(frozen=True)
class View:
    """Some rows as one network sees them."""

    batch: Batch
    encoding: Encoding
    head_logits: Tensor
    """[heads, rows, classes]"""

    @property
    def features(self) -> Tensor:
        return self.encoding.features

    @property
    def logits(self) -> Tensor:
        """[rows, classes]: the mean over the heads."""
        return self.head_logits.mean(0)

    @property
    def ids(self) -> Tensor:
        """Each row's number in its domain, the same in every epoch."""
        return self.batch.rows["id"]

    def take(self, rows: Indices) -> Self:
        """The given rows, in that order."""
        layout = self.batch.layout
        items = layout.tensor(Segments(layout.lengths[rows]).ranges(layout.offsets[rows]))
        tokens = {name: each.index_select(0, items) for name, each in self.encoding.tokens.items()}
        index = layout.tensor(rows)
        encoding = Encoding(self.features.index_select(0, index), tokens)
        return type(self)(self.batch.take(rows), encoding, self.head_logits.index_select(1, index))

    def split(self, rows: int) -> tuple[Self, Self]:
        """The first rows, and the rest."""

        def halves(tensor: Tensor, at: int, dim: int = 0) -> tuple[Tensor, ...]:
            # Its backward pass is one join, where two slices would each fill a whole tensor.
            return tensor.split([at, tensor.shape[dim] - at], dim)

        items = int(self.batch.layout.offsets[rows])
        tokens = {name: halves(value, items) for name, value in self.encoding.tokens.items()}
        features, logits = halves(self.features, rows), halves(self.head_logits, rows, 1)
        first, rest = (
            type(self)(
                self.batch.part(part),
                Encoding(features[half], {name: value[half] for name, value in tokens.items()}),
                logits[half],
            )
            for half, part in enumerate((slice(rows), slice(rows, None)))
        )
        return first, rest


ENCODE: ContextVar[Callable[[Encoder, Batch], Encoding]] = ContextVar(
    "encode", default=lambda encoder, batch: encoder(batch)
)
"""How inference calls an encoder. A run on several processes divides the rows among them."""


class Network(nn.Module):
    """An encoder, its transforms, its heads and their calibrations, applied in that order."""

    def __init__(
        self,
        encoder: Encoder,
        heads: Iterable[Head],
        transforms: Iterable[nn.Module] = (),
        calibrations: Iterable[nn.Module] = (),
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.heads = nn.ModuleList(heads)
        self.transforms = nn.ModuleList(transforms)
        self.calibrations = nn.ModuleList(calibrations)

    def replaced(self, **parts: Any) -> "Network":
        """A network with some other parts, which shares the rest with this one."""
        own: dict[str, Any] = dict(self.named_children())
        return Network(**own | parts).train(self.training)

    def forward(self, batch: Batch) -> View:
        return self.classify(batch, self.encoder(batch))

    def transform(self, batch: Batch, features: Tensor) -> Tensor:
        """The encoder's features, as the heads receive them."""
        return _by_domain(self.transforms, batch, features)

    def classify(self, batch: Batch, encoding: Encoding) -> View:
        if self.transforms:
            encoding = Encoding(self.transform(batch, encoding.features), encoding.tokens)
        logits = [head(encoding.features) for head in self.heads]
        if self.calibrations:
            logits = [_by_domain(self.calibrations, batch, each) for each in logits]
        return View(batch, encoding, torch.stack(logits))

    def encode(self, batch: Batch) -> Tensor:
        """The encoder's own features for any number of rows, without dropout or gradients."""
        with self.evaluating(), torch.no_grad():
            return torch.cat([ENCODE.get()(self.encoder, p).features for p in batch.chunks()])

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Inside, there is no dropout."""
        training = self.training
        self.eval()
        try:
            yield
        finally:
            self.train(training)

    def views(self, batch: Batch) -> Iterator[View]:
        """Any number of rows, a chunk at a time, without dropout or gradients."""
        with self.evaluating():
            for part in batch.chunks():
                with torch.no_grad():
                    view = self.classify(part, ENCODE.get()(self.encoder, part))
                yield view

    def infer(self, batch: Batch, tokens: bool = False) -> View:
        """`views`, joined. Token streams are large, and are kept only on request."""
        features, logits, streams = [], [], []
        for view in self.views(batch):
            features.append(view.features)
            logits.append(view.head_logits)
            streams.append(view.encoding.tokens if tokens else {})
        joined = {name: torch.cat([chunk[name] for chunk in streams]) for name in streams[0]}
        return View(batch, Encoding(torch.cat(features), joined), torch.cat(logits, 1))


def _by_domain(maps: Iterable[nn.Module], batch: Batch, values: Tensor) -> Tensor:
    """Each row through the maps for its own domain. Rows that name none are target rows."""
    in_target = batch.host.get(IN_TARGET, np.ones(len(batch), bool))
    for each in maps:
        if in_target.all() or not in_target.any():
            values = each(values, bool(in_target.all()))
        else:
            chosen = batch.layout.tensor(in_target)[:, None]
            values = torch.where(chosen, each(values, True), each(values, False))
    return values
