"""A trainable layer over another encoder's features."""

from dataclasses import replace
from typing import Any, Literal, Self

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import dakit
from dakit import Rate
from dakit.hub import PretrainedEncoder
from dakit.nn import BatchNorm, Dropout


class Bottleneck(dakit.Encoder):
    """ReLU(W norm(x) + b) on the features x of `over`, with `width` units (Tzeng et al. 2014).

    It gives alignment terms something to train over a frozen encoder. `norm: batch` standardises
    each feature and `norm: layer` each row; `dropout` and a term's noise apply after that.
    """

    def __init__(
        self,
        over: dakit.Encoder,
        width: PositiveInt = 256,
        norm: Literal["batch", "layer", "none"] = "batch",
        dropout: Rate = 0.0,
    ) -> None:
        super().__init__()
        self.over, self.kinds = over, over.kinds
        self.width, self.norm_kind = width, norm
        self.dropout = Dropout(dropout)
        # It follows moves to another device or type, for layers that are built later.
        self.placement: Tensor
        self.register_buffer("placement", torch.empty(0), persistent=False)

    def identity(self) -> dict[str, str]:
        return self.over.identity()

    def for_check(self, skipped: list[str]) -> Self:
        self.over = self.over.for_check(skipped)
        return self

    def preprocessor(self) -> dakit.Preprocessor:
        return self.over.preprocessor()

    def setup(self, preprocessor: Any) -> None:
        self.over.setup(preprocessor)
        # Other encoders do not declare their width: the first rows or the saved weights give it.
        if isinstance(self.over, PretrainedEncoder):
            self._build(self.over.width)

    def perturb(self, batch: dakit.Batch) -> dakit.Batch:
        return self.over.perturb(batch)

    def forward(self, batch: dakit.Batch) -> dakit.Encoding:
        tokens = dict(batch.tokens)
        noise, layout = tokens.pop("noise", None), batch.layout
        inner = self.over(replace(batch, tokens=tokens))
        if self.input_width is None:
            self._build(inner.features.shape[1])
        features = self.dropout(self.norm(inner.features))
        if noise is not None:
            # Noise comes a token at a time. This keeps its length where the tokens' agree.
            features = features + layout.sum(noise) * layout.sizes.clamp_min(1).rsqrt()[:, None]
        return dakit.Encoding(self.linear(features).relu(), inner.tokens)

    def exportable(self, preprocessor: Any, kind: str) -> dakit.Exportable:
        inner = self.over.exportable(preprocessor, kind)
        module = _Over(inner.module, nn.Sequential(self.norm, self.linear, nn.ReLU()))
        if inner.native is None:
            return replace(inner, module=module)
        note = f"There are no files for {inner.native.name}: it has no bottleneck layer."
        return replace(inner, module=module, native=None, notes=[*inner.notes, note])

    def _build(self, inputs: int) -> None:
        norms = {"batch": BatchNorm, "layer": nn.LayerNorm, "none": nn.Identity}
        self.norm = norms[self.norm_kind](inputs).train(self.training)
        self.linear = nn.Linear(inputs, self.width)
        self.input_width = inputs
        self.to(self.placement)

    def _load_from_state_dict(self, saved: Any, prefix: str, *others: Any) -> None:
        if self.input_width is None and (weight := saved.get(f"{prefix}linear.weight")) is not None:
            self._build(weight.shape[1])
        super()._load_from_state_dict(saved, prefix, *others)


class _Over(nn.Module):
    def __init__(self, encoder: nn.Module, layers: nn.Module) -> None:
        super().__init__()
        self.encoder, self.layers = encoder, layers

    def forward(self, **inputs: Tensor) -> Tensor:
        return self.layers(self.encoder(**inputs))
