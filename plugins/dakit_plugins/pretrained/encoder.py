"""A pretrained transformer as an encoder."""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import dakit
from dakit_plugins.layers.dense import Dense
from dakit_plugins.layers.dropout import Dropout
from dakit_plugins.layers.options import Rate
from dakit_plugins.pretrained.pieces import Pieces

# One more pass through the model costs about as much as this many tokens of padding.
_TOKENS_A_PASS = 150
_UNSAFE = re.compile("^_|implementation|auto_map|kernel(?!_size)|quantization")


def length_groups(lengths: Any) -> Iterator[Any]:
    """Row numbers, in groups of like length that need little padding."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        padding = np.cumsum(lengths[order[0]] - lengths[order])
        group, order = np.split(order, [padding.searchsorted(_TOKENS_A_PASS, side="right")])
        yield group


class Transformer(dakit.TokenEncoder):
    """A BERT-like encoder, by hub name or folder. No code of the model's is run.

    Its embeddings and the lowest `frozen` share of its layers are not trained. A long text is cut
    to a window around its aspect, or to the first quarter and last three quarters of `max_tokens`.
    """

    def __init__(
        self,
        model: str = "intfloat/e5-small-v2",
        max_tokens: PositiveInt = 256,
        frozen: Rate = 0.0,
    ) -> None:
        super().__init__()
        self.name, self.max_tokens, self.frozen = model, max_tokens, frozen

    def preprocessor(self) -> Pieces:
        return Pieces(self.name, self.max_tokens)

    def setup(self, preprocessor: Pieces) -> None:
        from transformers import AutoConfig, AutoModel
        from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

        if preprocessor.config["model_type"] not in MODEL_FOR_MASKED_LM_MAPPING_NAMES:
            raise dakit.UserError(f"{self.name} is not a BERT-like encoder. Choose another model.")
        self.model = deepcopy(preprocessor.pretrained)
        if self.model is None:
            # A run may be a stranger's, and these settings could name code to fetch.
            settings = {k: v for k, v in preprocessor.config.items() if not _UNSAFE.search(k)}
            config = AutoConfig.for_model(**settings)
            self.model = AutoModel.from_config(config, trust_remote_code=False, dtype=torch.float32)
        self.model.pooler = None
        self.width, self.padding = (
            self.model.config.hidden_size,
            self.model.config.pad_token_id or 0,
        )
        self.input_width = self.model.get_input_embeddings().embedding_dim
        layers = next(
            (m for m in self.model.modules() if isinstance(m, nn.ModuleList)), nn.ModuleList()
        )
        if not layers:
            raise dakit.UserError(
                f"{self.name} has no stack of layers. Choose a BERT-like encoder."
            )
        self.model.requires_grad_(False)
        layers[int(self.frozen * len(layers)) :].requires_grad_(True)
        # The same parameters, on the tuned paths.
        for module in self.model.modules():
            if faster := {nn.Linear: Dense, nn.Dropout: Dropout}.get(type(module)):
                module.__class__ = faster

    def token_states(self, batch: dakit.Batch) -> dict[str, Tensor]:
        groups = list(length_groups(batch.layout.lengths))
        states = torch.cat([self._encode(batch.take(group)) for group in groups])
        rows = np.concatenate(groups)
        starts = dakit.Segments(batch.layout.lengths[rows]).offsets[rows.argsort()]
        return {"states": states.index_select(0, batch.layout.tensor(batch.layout.ranges(starts)))}

    def _encode(self, batch: dakit.Batch) -> Tensor:
        layout, tokens = batch.layout, batch.tokens
        inputs = {"input_ids": layout.pad(tokens["piece"].long(), self.padding)}
        if "noise" in tokens:
            vectors = self.model.get_input_embeddings()(inputs.pop("input_ids"))
            inputs["inputs_embeds"] = vectors + layout.pad(tokens["noise"])
        if "segment" in tokens and getattr(self.model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = layout.pad(tokens["segment"].long())
        mixed = layout.device.type == "cuda" and dakit.product_dtype() == torch.bfloat16
        with torch.autocast(layout.device.type, torch.bfloat16, enabled=mixed):
            return layout.unpad(self.model(**inputs, attention_mask=layout.mask).last_hidden_state)
