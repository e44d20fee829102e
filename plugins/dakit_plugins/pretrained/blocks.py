"""The parts of BERT and of the families that are built exactly like it.

In these, tokens meet only in attention, so all else can run on the rows' tokens end to end.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from torch import Tensor, nn

_BERT = attrgetter(
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "attention.output.dropout", "attention.output.LayerNorm"),
    *("intermediate.dense", "intermediate.intermediate_act_fn"),
    *("output.dense", "output.dropout", "output.LayerNorm"),
)
_BERT_FAMILIES = {"bert", "camembert", "electra", "roberta", "xlm-roberta"}


class Block(NamedTuple):
    """A transformer layer that normalises after each residual sum."""

    heads: int
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    merge: nn.Linear
    attention_dropout: Callable[[Tensor], Tensor]
    attention_norm: nn.LayerNorm
    expand: nn.Linear
    activation: Callable[[Tensor], Tensor]
    reduce: nn.Linear
    dropout: Callable[[Tensor], Tensor]
    norm: nn.LayerNorm


def blocks_of(model: Any) -> list[Block]:
    """The model's layers; none if it is of another family."""
    config = model.config
    if config.model_type == "distilbert":
        return [_distilbert(layer, config.n_heads) for layer in model.transformer.layer]
    if config.model_type in _BERT_FAMILIES and not config.is_decoder:
        return [Block(config.num_attention_heads, *_BERT(layer)) for layer in model.encoder.layer]
    return []


def embed(model: Any, inputs: dict[str, Tensor], positions: Tensor) -> Tensor:
    """What the lowest block receives, [tokens, width], given inputs with one entry a token."""
    # RoBERTa counts positions from after its padding piece.
    first = getattr(model.embeddings, "padding_idx", -1) + 1
    row = {name: values[None] for name, values in inputs.items()}
    row["position_ids"] = positions[None] + first
    states = model.embeddings(row.pop("input_ids", None), **row)[0]
    # A small ELECTRA's embeddings are narrower than its layers.
    return model.embeddings_project(states) if hasattr(model, "embeddings_project") else states


def _distilbert(layer: Any, heads: int) -> Block:
    attention, ffn = layer.attention, layer.ffn
    return Block(
        heads,
        *(attention.q_lin, attention.k_lin, attention.v_lin),
        *(attention.out_lin, nn.Identity(), layer.sa_layer_norm),
        *(ffn.lin1, ffn.activation, ffn.lin2, ffn.dropout, layer.output_layer_norm),
    )
