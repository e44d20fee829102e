"""Lets a user's `torch.nn.Module` stand where a recipe names its encoder."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import nn

from dakit.interfaces.batch import Batch, Segments
from dakit.interfaces.network import Encoder, Encoding, Preprocessor
from dakit.interfaces.rows import Corpus, Rows
from dakit.registry.catalog import Entry, Plugin, catalog
from dakit.utils.errors import UserError

NAME = "module-given-in-python"
_ENTRY = Entry("encoder", NAME, Plugin("own", "DomainAdapter", ""), f"{__name__}:OwnModule")
_module: ContextVar[nn.Module] = ContextVar("module")


@contextmanager
def providing(module: nn.Module | None) -> Iterator[None]:
    """Inside, the name stands for copies of `module`."""
    if module is None:
        yield
        return
    token = _module.set(module)
    if _ENTRY not in catalog().entries:
        catalog().entries.append(_ENTRY)
    try:
        yield
    finally:
        _module.reset(token)


class _Unscaled(Preprocessor):
    def fit(self, corpus: Corpus) -> None:
        source = corpus.training[0]
        self.columns = {"names": source.feature_names, "width": source.features.shape[1]}

    def __call__(self, rows: Rows) -> Batch:
        values = rows.matched(**self.columns)
        dense = torch.tensor(values.toarray() if rows.sparse else values)
        return Batch(Segments(np.ones(len(rows))), {"values": dense})

    def state(self) -> dict[str, Any]:
        return self.columns

    def load_state(self, state: dict[str, Any]) -> None:
        self.columns = state


class OwnModule(Encoder):
    """The module given to `DomainAdapter`, on unscaled features."""

    kinds = ("features",)

    def preprocessor(self) -> Preprocessor:
        return _Unscaled()

    def setup(self, preprocessor: _Unscaled) -> None:
        if (module := _module.get(None)) is None:
            raise UserError(
                "This run's encoder is your own module: use dakit.load(RUN, encoder=module)."
            )
        self.module, self.input_width = deepcopy(module), preprocessor.columns["width"]

    def forward(self, batch: Batch) -> Encoding:
        return Encoding(
            self.module(batch.tokens["values"] + batch.tokens.get("noise", 0)).flatten(1)
        )
