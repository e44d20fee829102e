"""A transformer and a linear layer as one of transformers' own sequence classifiers.

Those read the first token through a hidden layer, and dakit's models read the mean of all tokens.
So one more transformer layer is added, whose attention is uniform and so takes that mean. It and
the hidden layer carry the logits at so small a scale that every function on their way is linear.
"""

import json
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import dakit
from dakit.hub import Checkpoint
from dakit_plugins.pretrained.blocks import Block, blocks_of
from dakit_plugins.pretrained.pieces import Pieces

_SMALL = 1e-4
_NEGLIGIBLE = 1e-12
_USUAL_HEAD = ("classifier.dense", "classifier.out_proj")
_HEADS = {
    "bert": ("bert.pooler.dense", "classifier"),
    "distilbert": ("pre_classifier", "classifier"),
}
# The slope of f(x) - f(-x) at zero, for the activation of each family's hidden layer.
_TANH_SLOPE, _SLOPES = 2, {"distilbert": 1, "electra": 1}


class Pipeline(dakit.NativeFormat):
    """The files that `transformers.pipeline("text-classification", FOLDER)` loads."""

    name = "transformers.pipeline"

    def __init__(self, model: Any, pieces: Pieces) -> None:
        self.model, self.pieces = model, pieces
        self.max_tokens = len(pieces.opening) + pieces.room + len(pieces.closing)

    def write(self, folder: Path, layer: nn.Linear, classes: Sequence[str]) -> str:
        classifier = self._classifier(layer, classes)
        classifier.config.architectures = [type(classifier).__name__]
        classifier.config.to_json_file(folder / "config.json")
        weights = safetensors.torch.save(classifier.state_dict(), {"format": "pt"})
        (folder / "model.safetensors").write_bytes(weights)
        padding = self.pieces.tokenizer.id_to_token(classifier.config.pad_token_id or 0)
        settings = {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_input_names": ["input_ids", "attention_mask"],
            "model_max_length": self.max_tokens,
            "pad_token": padding,
            "split_special_tokens": True,
        }
        (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=2))
        return (
            f"{self.name} loads the folder too. Call it with truncation=True: of a text of over "
            f"{self.max_tokens} tokens it then reads the start, and not also the end as dakit does."
        )

    def outputs(self, folder: Path, rows: dakit.Rows) -> NDArray[Any]:
        from transformers import pipeline

        checkpoint = Checkpoint(str(folder))
        model = checkpoint.load_model("AutoModelForSequenceClassification")
        tokenizer = checkpoint.load("AutoTokenizer")
        classify = pipeline("text-classification", model, tokenizer=tokenizer, device="cpu")
        outputs = np.full((len(rows), model.config.num_labels), np.nan)
        for place, row in enumerate(rows.chunks(1)):
            if not self.pieces.truncated(row):
                for found in classify(row.texts[0], top_k=None):
                    outputs[place, model.config.label2id[found["label"]]] = found["score"]
        return outputs

    @torch.no_grad()
    def _classifier(self, layer: nn.Linear, classes: Sequence[str]) -> Any:
        from transformers import AutoModelForSequenceClassification

        config, takes_mean = deepcopy(self.model.config), self.pieces.pooling == "mean"
        if not blocks_of(self.model):
            raise dakit.UserError(f"a {config.model_type} model is not built like BERT.")
        if self.pieces.pooling == "max":
            raise dakit.UserError("it has no max pooling.")
        if 2 * layer.out_features + 2 > config.hidden_size:
            raise dakit.UserError(f"the model is too narrow for {len(classes)} classes.")
        config.num_hidden_layers += takes_mean
        config.id2label = dict(enumerate(classes or ["prediction"]))
        config.label2id = {label: number for number, label in config.id2label.items()}
        config.problem_type = "single_label_classification" if classes else "regression"
        classifier = AutoModelForSequenceClassification.from_config(config, dtype=torch.float32)
        classifier.base_model.load_state_dict(self.model.state_dict(), strict=False)

        # No row's outputs can be much larger than this, less the bias.
        last = blocks_of(self.model)[-1].norm
        reach = (layer.weight.abs() @ (last.weight.abs() + last.bias.abs()).double()).max()
        scale = _SMALL / float(reach.clamp_min(_NEGLIGIBLE))
        # Each output travels as x and -x, whose difference cancels all that is not linear.
        signs = torch.eye(layer.out_features, dtype=torch.float64)
        signs = torch.cat([signs, -signs])
        carried = signs @ layer.weight * scale
        if takes_mean:
            blocks = blocks_of(classifier.base_model)
            _take_mean(blocks[-2], blocks[-1], carried)
            carried = torch.eye(len(carried))
        hidden, output = map(classifier.get_submodule, _HEADS.get(config.model_type, _USUAL_HEAD))
        _set(hidden, carried)
        _set(output, signs.T / scale / _SLOPES.get(config.model_type, _TANH_SLOPE))
        output.bias.copy_(layer.bias)
        return classifier


def _take_mean(last: Block, added: Block, weight: Tensor) -> None:
    """Makes `added` give each token `weight @ the mean of last's states`, in its first columns."""
    # The residual connection would add each token's own state.
    last.norm.weight.mul_(_NEGLIGIBLE)
    last.norm.bias.mul_(_NEGLIGIBLE)
    for linear in (added.query, added.key, added.expand, added.reduce):
        _set(linear, torch.zeros(0, 0))
    _set(added.value, weight / _NEGLIGIBLE)
    _set(added.merge, torch.eye(len(weight)))
    # Two large constants give the states a variance of 1, so that normalising changes nothing.
    added.merge.bias[-2:] = torch.tensor([1, -1]) * (added.merge.out_features / 2) ** 0.5
    added.attention_norm.reset_parameters()
    added.norm.reset_parameters()


def _set(linear: nn.Linear, corner: Tensor) -> None:
    """Zeros, but for the first rows and columns of the weights."""
    linear.bias.zero_()
    linear.weight.zero_()[: corner.shape[0], : corner.shape[1]] = corner
