"""A pretrained transformer as an encoder."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, Self

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import dakit
from dakit import Rate, Share
from dakit.hub import Checkpoint, PretrainedEncoder
from dakit.nn import drop_tokens, use_tuned_layers
from dakit_plugins.pretrained.blocks import blocks_of, embed
from dakit_plugins.pretrained.card import Pooling
from dakit_plugins.pretrained.exporting import exportable
from dakit_plugins.pretrained.frozen_passes import through_frozen_blocks, through_frozen_model
from dakit_plugins.pretrained.passes import through_blocks, through_model
from dakit_plugins.pretrained.pieces import MASKED, Pieces, TextOptions


class Transformer(PretrainedEncoder, dakit.TokenEncoder):
    """A BERT-like encoder, by hub name (at a `revision`) or folder. No code of the model's is run.

    The lowest `frozen` share of its layers, and the embeddings below them, are not trained: at 0
    everything is, and at 1 each row's features are computed once and cached. `prefix` and `pooling`
    follow the model's card. A long text is cut to `max_tokens`: a window around its aspect, or
    `start_share` of them from its start and the rest from its end.

    A model that cannot read over `max_unreadable` of the source's or the target's texts is refused.
    At half that share, the `multilingual` model takes its place, if there is one. A strong
    perturbation masks `mask_rate` of the tokens. `tuned: false` runs transformers' own code.
    """

    def __init__(
        self,
        model: str = "intfloat/e5-small-v2",
        max_tokens: PositiveInt = 256,
        frozen: Share = 0.0,
        revision: str | None = None,
        prefix: str = "auto",
        pooling: Literal["auto", Pooling] = "auto",
        multilingual: str | None = None,
        multilingual_revision: str | None = None,
        max_unreadable: Share = 0.5,
        mask_rate: Rate = 0.15,
        start_share: Share = 0.25,
        tuned: bool = True,
    ) -> None:
        super().__init__()
        if multilingual_revision and not multilingual:
            raise ValueError("`multilingual_revision` needs a `multilingual` model")
        self.frozen, self.mask_rate = frozen, mask_rate
        self.options = TextOptions(
            Checkpoint(model, revision),
            Checkpoint(multilingual, multilingual_revision) if multilingual else None,
            *(max_unreadable, max_tokens, start_share, prefix, pooling, tuned),
        )
        self.preprocessor_type = Pieces

    def identity(self) -> dict[str, str]:
        fallback = self.options.multilingual
        return self.options.checkpoint.identity() | (fallback.identity() if fallback else {})

    def for_check(self, skipped: list[str]) -> Self:
        from dakit_plugins.pretrained.stand_in import StandInPieces

        if self.preprocessor_type is Pieces:
            checkpoints = self.options.checkpoint, self.options.multilingual
            skipped += [f"the model {each.name}" for each in checkpoints if each]
            self.preprocessor_type = StandInPieces
        return self

    def preprocessor(self) -> Pieces:
        return self.preprocessor_type(self.options)

    def setup(self, preprocessor: Pieces) -> None:
        from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

        config = json.loads(preprocessor.fitted["config"])
        in_training, self.name = preprocessor.pretrained is not None, preprocessor.name
        if config["model_type"] not in MODEL_FOR_MASKED_LM_MAPPING_NAMES or (
            in_training and config.get("is_encoder_decoder")
        ):
            raise dakit.UserError(f"{self.name} is not a BERT-like encoder. Choose another model.")
        self.adopt(preprocessor.pretrained, preprocessor.fitted["config"])
        self.model.pooler = nn.Identity()
        self.width = self.model.config.hidden_size
        self.input_width = self.model.get_input_embeddings().embedding_dim
        self.pooling, self.mask_piece = preprocessor.pooling, preprocessor.mask_piece
        self.margins = (
            len(preprocessor.opening),
            len(preprocessor.between),
            len(preprocessor.closing),
        )
        self.blocks = blocks_of(self.model) if self.options.tuned else []
        if self.options.tuned:
            use_tuned_layers(self.model)
        # Runs of format 1 may have asked for a share of a model that has no stack of layers.
        divisible = in_training or self.layers()
        self.freeze(self.frozen if divisible else int(self.frozen))

    def forward(self, batch: dakit.Batch) -> dakit.Encoding:
        if self.frozen < 1 or not self._is_constant(batch):
            return super().forward(batch)
        if not self.feature_cache or batch.host[MASKED].any():
            return dakit.Encoding(self._frozen_features(batch))
        return dakit.Encoding(self.cached_features(batch, _contents(batch), self._frozen_features))

    def token_states(self, batch: dakit.Batch) -> dict[str, Tensor]:
        layout = batch.layout
        depth = self.frozen_layers if self._is_constant(batch) else 0
        if depth and self.blocks:
            states = self._lower_states(batch)
        elif self.blocks:
            states = embed(self.model, self._inputs(batch), layout.positions)
        else:
            return {"states": through_model(self.model, layout, self._inputs(batch))}
        upper = self.blocks[depth:]
        return {"states": through_blocks(upper, layout, states) if upper else states}

    def pool(self, batch: dakit.Batch, tokens: dict[str, Tensor]) -> dakit.Encoding:
        layout, states = batch.layout, tokens["states"]
        if self.pooling == "cls":
            return dakit.Encoding(states[layout.tensor(layout.offsets[:-1])], tokens)
        if self.pooling == "max":
            return dakit.Encoding(layout.max(states), tokens)
        return super().pool(batch, tokens)

    def perturb(self, batch: dakit.Batch) -> dakit.Batch:
        if self.mask_piece is None:
            raise dakit.UserError(f"{self.name} has no mask token with which to perturb a text.")
        layout, (opening, between, closing) = batch.layout, self.margins
        ends = layout.sizes - closing
        if "aspect" in batch.tokens:
            ends = ends - between - layout.sum(batch.tokens["aspect"].long())
        text = (layout.positions >= opening) & (layout.positions < layout.spread(ends))
        pieces = drop_tokens(batch, "piece", self.mask_rate, self.mask_piece, text)
        return self.with_pieces(batch, pieces)

    def exportable(self, preprocessor: Pieces, kind: str) -> dakit.Exportable:
        self.use_plain_attention()
        return exportable(self.model, preprocessor, kind)

    @staticmethod
    def with_pieces(batch: dakit.Batch, pieces: Tensor) -> dakit.Batch:
        """The batch with some pieces masked. Such rows are seen once, so they are not cached."""
        host = batch.host | {MASKED: np.ones(len(batch), bool)}
        return replace(batch, tokens=batch.tokens | {"piece": pieces}, host=host)

    def _is_constant(self, batch: dakit.Batch) -> bool:
        """Whether no gradient has to pass through the frozen layers."""
        return "noise" not in batch.tokens and not self.being_adapted

    def _inputs(self, batch: dakit.Batch) -> dict[str, Tensor]:
        tokens = batch.tokens
        inputs = {"input_ids": tokens["piece"].long()}
        if "noise" in tokens:
            vectors = self.model.get_input_embeddings()(inputs.pop("input_ids"))
            inputs["inputs_embeds"] = vectors + tokens["noise"]
        if "segment" in tokens and getattr(self.model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = tokens["segment"].long()
        return inputs

    @torch.no_grad()
    def _frozen_states(self, batch: dakit.Batch) -> Tensor:
        layout, inputs = batch.layout, self._inputs(batch)
        if not self.blocks:
            return through_frozen_model(self.model, layout, inputs)
        states = embed(self.model, inputs, layout.positions)
        must_equal_cached = bool(self.state_cache) or self.frozen == 1
        lower = self.blocks[: self.frozen_layers]
        return through_frozen_blocks(lower, layout, states, must_equal_cached)

    def _frozen_features(self, batch: dakit.Batch) -> Tensor:
        parts = [
            self.pool(part, {"states": self._frozen_states(part)}).features
            for part in batch.chunks()
        ]
        return torch.cat(parts)

    def _lower_states(self, batch: dakit.Batch) -> Tensor:
        """What the frozen layers give, rounded to the products' format, which halves the cache."""
        dtype = dakit.product_dtype() if self.model.dtype == torch.float32 else self.model.dtype

        def compute(new: dakit.Batch) -> Sequence[Tensor]:
            return self._frozen_states(new).split(new.layout.lengths.tolist())

        if not self.state_cache or batch.host[MASKED].any():
            return self._frozen_states(batch).to(dtype).to(self.model.dtype)
        states = self.recall(self.state_cache, batch, _contents(batch), compute, dtype)
        return states.view(-1, self.width).to(self.model.dtype)


def _contents(batch: dakit.Batch) -> Iterator[bytes]:
    """All that the model and its pooling read of each row."""
    names = [name for name in ("piece", "segment", "aspect") if name in batch.tokens]
    table = torch.stack([batch.tokens[name].int() for name in names], 1).cpu().numpy()
    for start, stop in pairwise(batch.layout.offsets.tolist()):
        yield bytes([len(names)]) + table[start:stop].tobytes()
