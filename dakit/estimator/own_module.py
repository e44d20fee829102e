"""Lets a user's `torch.nn.Module` stand where a recipe names its encoder."""

from copy import deepcopy
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from torch import nn

from dakit.interfaces.batch import Batch, Segments
from dakit.interfaces.export import Exportable
from dakit.interfaces.network import Encoder, Encoding, Preprocessor
from dakit.interfaces.rows import Corpus, Rows
from dakit.recipe.specs import ComponentSpec
from dakit.recipe.validation import Strict
from dakit.registry.catalog import Entry, Plugin
from dakit.runs.saving import OWN_ENCODER


class _Unscaled(Preprocessor):
    def fit(self, corpus: Corpus) -> None:
        self.width = corpus.training[0].features.shape[1]

    def __call__(self, rows: Rows) -> Batch:
        dense = torch.tensor(rows.features.toarray() if rows.sparse else rows.features)
        return Batch(Segments(np.ones(len(rows))), {"values": dense})

    def state(self) -> dict[str, Any]:
        return {"width": self.width}

    def load_state(self, state: dict[str, Any]) -> None:
        self.width = state["width"]


class OwnModule(Encoder):
    """A copy of the module given to an estimator, on unscaled features."""

    kinds = ("features",)

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self._original = [module]  # In a list, so that its weights are not this module's too.

    def preprocessor(self) -> Preprocessor:
        return _Unscaled()

    def setup(self, preprocessor: _Unscaled) -> None:
        self.module, self.input_width = deepcopy(self._original.pop()), preprocessor.width

    def forward(self, batch: Batch) -> Encoding:
        values = batch.tokens["values"] + batch.tokens.get("noise", 0)
        return Encoding(self.module(values).flatten(1))

    def exportable(self, preprocessor: _Unscaled, kind: str) -> Exportable:
        return Exportable(_Flattened(self.module))


class _Flattened(nn.Sequential):
    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return super().forward(features).flatten(1)


@dataclass(frozen=True)
class _OwnSpec(ComponentSpec):
    module: nn.Module

    def build(self) -> OwnModule:
        return OwnModule(self.module)


def spec_for(module: nn.Module) -> ComponentSpec:
    plugin = Plugin("own", "dakit-toolkit", version("dakit-toolkit"))
    entry = Entry("encoder", OWN_ENCODER, plugin, f"{__name__}:OwnModule")
    return _OwnSpec(OWN_ENCODER, entry, Strict(), module)
