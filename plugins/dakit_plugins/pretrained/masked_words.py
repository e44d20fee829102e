"""Masked-language-model training."""

from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

import dakit
from dakit_plugins.pretrained.encoder import Transformer


class MaskedLanguageModel(dakit.Term):
    """Hides a share `rate` of the target's pieces, and predicts them (Devlin et al. 2019).

    The choice is among the pieces that the target holds, scored against their embeddings.
    The layer before them is new, so that models published without one work too.
    """

    properties = {"non-negative"}

    def __init__(self, rate: Annotated[float, Field(gt=0, lt=1)] = 0.15) -> None:
        super().__init__()
        self.rate = rate

    def setup(self, setup: dakit.Setup) -> None:
        encoder = _transformer(setup.network)
        pieces = setup.data.target.tokens["piece"].unique()
        self.pieces: Tensor
        self.register_buffer("pieces", pieces)
        width = encoder.model.get_input_embeddings().embedding_dim
        self.transform = nn.Sequential(
            nn.Linear(encoder.width, width), nn.GELU(), nn.LayerNorm(width)
        )
        self.bias = nn.Parameter(torch.zeros(len(pieces)))

    def forward(self, step: dakit.Step) -> Tensor:
        encoder, batch = _transformer(step.network), step.target.batch
        layout, pieces = batch.layout, batch.tokens["piece"]
        # Drawn on the host, so that their number is known without waiting for a device.
        chosen = torch.randperm(layout.total)[: max(round(self.rate * layout.total), 1)]
        places = layout.tensor(chosen.numpy())
        masked = pieces.index_fill(0, places, encoder.mask_piece)
        states = encoder.token_states(encoder.with_pieces(batch, masked))
        vectors = encoder.model.get_input_embeddings()(self.pieces).detach()
        logits = F.linear(self.transform(states["states"][places]), vectors, self.bias)
        return F.cross_entropy(logits, torch.searchsorted(self.pieces, pieces[places]))


def _transformer(network: dakit.Network) -> Transformer:
    for module in network.encoder.modules():
        if isinstance(module, Transformer) and module.mask_piece is not None:
            return module
    raise dakit.UserError("needs a transformer with a mask token")
