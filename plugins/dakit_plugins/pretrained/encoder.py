"""A pretrained transformer as an encoder."""

import re
from copy import deepcopy

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import dakit
from dakit import Rate
from dakit_plugins.pretrained.passes import last_states, speed_up
from dakit_plugins.pretrained.pieces import Pieces

_UNSAFE = re.compile("^_|implementation|auto_map|kernel(?!_size)|quantization")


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
        self.width, self.mask_piece = self.model.config.hidden_size, preprocessor.mask_piece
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
        speed_up(self.model)

    def token_states(self, batch: dakit.Batch) -> dict[str, Tensor]:
        tokens = batch.tokens
        inputs = {"input_ids": tokens["piece"].long()}
        if "noise" in tokens:
            vectors = self.model.get_input_embeddings()(inputs.pop("input_ids"))
            inputs["inputs_embeds"] = vectors + tokens["noise"]
        if "segment" in tokens and getattr(self.model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = tokens["segment"].long()
        return {"states": last_states(self.model, batch.layout, inputs)}
