"""Builds a training step around given features and logits, with no real model behind them."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dakit.interfaces.batch import Batch, Segments
from dakit.interfaces.network import Encoder, Encoding, Head, Network, View
from dakit.interfaces.step import Progress, Setup, Step, TrainingData
from dakit.testing.strategies import Domains

_PROGRESS = Progress(step=50, steps_per_epoch=10, epochs=10)


class GivenFeatures(Encoder):
    """An encoder that hands on the features and token states that the batch holds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.input_width = width

    def preprocessor(self) -> Any:
        raise NotImplementedError("a check has no rows to preprocess")

    def setup(self, preprocessor: Any) -> None:
        pass

    def forward(self, batch: Batch) -> Encoding:
        features, states = batch.rows["features"], batch.tokens["states"]
        if "noise" in batch.tokens:
            features = features + batch.layout.sum(batch.tokens["noise"])
        return Encoding(features, {"states": states})

    def perturb(self, batch: Batch) -> Batch:
        noise = torch.randn_like(batch.tokens["states"])
        return replace(batch, tokens=batch.tokens | {"noise": noise})


class _LinearHead(Head):
    def setup(self, features: int, classes: int) -> None:
        self.linear = nn.Linear(features, classes)

    def forward(self, features: Tensor) -> Tensor:
        return self.linear(features)


class _GivenLogits(Network):
    """Gives the batch's logits, moved by the heads as far as the features have moved."""

    def classify(self, batch: Batch, encoding: Encoding) -> View:
        logits = torch.stack([batch.rows["logits"].roll(n, 1) for n in range(len(self.heads))])
        if encoding.features is not batch.rows["features"]:
            still = super().classify(batch, Encoding(batch.rows["features"]))
            logits = logits + super().classify(batch, encoding).head_logits - still.head_logits
        return View(batch, encoding, logits)


class _WidelyPadded(Segments):
    @cached_property
    def mask(self) -> Tensor:
        return self.tensor(np.arange(self.lengths.max(initial=0) + 3) < self.lengths[:, None])


class FakeStep:
    """A step on given rows. Each has a class, an id and tokens, which follow it in any order."""

    def __init__(self, case: Domains, dtype: torch.dtype, groups: int, heads: int) -> None:
        self.groups, self.sources = groups, len(case.source)
        self.sizes = case.source.shape[1], case.source_logits.shape[1]
        features = torch.cat([case.source, case.target]).to(dtype)
        logits = torch.cat([case.source_logits, case.target_logits]).to(dtype)
        ids = torch.cat([torch.arange(len(case.source)), torch.arange(len(case.target))])
        layout = Segments(ids.numpy() % 3 + 1)
        places = layout.positions
        states = layout.spread(features) * (1 + places[:, None])
        # Peers see the same rows with their columns moved along, as constants.
        self.peers_rows = {"features": features.roll(1, 1), "logits": logits.roll(1, 1)}
        self.inputs = {"features": features, "logits": logits, "token states": states}
        for tensor in self.inputs.values():
            tensor.requires_grad_()
        self.batch = Batch(
            layout,
            {"states": states, "tag": (places + 1) % 3, "aspect": places == 0},
            {"features": features, "logits": logits, "id": ids},
        )
        self.network = _GivenLogits(
            GivenFeatures(self.sizes[0]), [self.new_head() for _ in range(heads)]
        )
        self.network.to(dtype)
        self.order = np.arange(len(ids))
        self.wide_padding = False

    def new_head(self) -> Head:
        head = _LinearHead()
        head.setup(*self.sizes)
        return head

    def setup(self) -> Setup:
        source, target = (
            self.batch.part(slice(self.sources)),
            self.batch.part(slice(self.sources, None)),
        )
        labels = source.rows["id"] % self.sizes[1]
        data = TrainingData(self.sizes[1], source, labels, source, labels, target)
        return Setup(
            data, self.network, self.network(source), self.groups, len(target), self.new_head
        )

    def step(self) -> Step:
        # Uncopied where possible, so that a change in place shows in the inputs.
        batch = self.batch.take(self.order) if (np.diff(self.order) < 0).any() else self.batch
        labels = batch.rows["id"][: self.sources] % self.sizes[1]
        theirs = {name: value[self.order] for name, value in self.peers_rows.items()}
        peer = Step(
            self.network(replace(batch, rows=batch.rows | theirs)), labels, _PROGRESS, self.network
        )
        step = Step(
            self.network(batch), labels, _PROGRESS, self.network, [peer] * (self.groups - 1)
        )
        if self.wide_padding:
            for name in ("both", "source", "target"):
                view = getattr(step, name)
                padded = replace(view.batch, layout=_WidelyPadded(view.batch.layout.lengths))
                setattr(step, name, replace(view, batch=padded))
        return step
