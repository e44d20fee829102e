"""A bidirectional LSTM over word vectors."""

from functools import lru_cache
from typing import Any

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

import dakit
from dakit.nn import Recurrent
from dakit_plugins.words.encoder import WordEncoder


@lru_cache(maxsize=4)
def positional_encoding(positions: int, width: int, device: torch.device) -> Tensor:
    """Column 2j holds sin(p / 10000^(2j / width)), and column 2j + 1 the cosine."""
    columns = torch.arange(width)
    angles = torch.arange(positions)[:, None] / 10_000 ** (columns // 2 * 2 / width)
    return torch.where(columns % 2 == 0, angles.sin(), angles.cos()).to(device)


class BiLstm(WordEncoder):
    """A BiLSTM with `hidden` units a direction. `positions` scales a sinusoidal encoding."""

    def __init__(
        self, hidden: PositiveInt = 64, positions: NonNegativeFloat = 0.0, **options: Any
    ) -> None:
        super().__init__(**options)
        self.hidden, self.positions = hidden, positions

    def build(self, inputs: int) -> None:
        self.lstm = Recurrent(inputs, self.hidden)
        self.width = self.lstm.width

    def token_states(self, batch: dakit.Batch) -> dict[str, Tensor]:
        vectors = self.embed(batch)
        if self.positions:
            table = positional_encoding(self.limits.tokens, vectors.shape[1], vectors.device)
            vectors = vectors.add(
                table.index_select(0, batch.layout.positions), alpha=self.positions
            )
        return {"states": self.lstm(vectors, batch.layout)}
