"""Attention scores over tokens that lie end to end. `Segments.softmax` makes them weights."""

import torch
from torch import Tensor, nn

import dakit
from dakit_plugins.layers.dense import Dense, tanh


class AdditiveScore(nn.Module):
    """u . tanh(W [state; query] + b), with an optional query for each row."""

    def __init__(self, width: int, query_width: int = 0) -> None:
        super().__init__()
        self.state = Dense(width, width)
        self.query = nn.Linear(query_width, width, bias=False) if query_width else None
        self.context = nn.Parameter(torch.randn(width) / width)

    def forward(
        self, states: Tensor, layout: dakit.Segments, query: Tensor | None = None
    ) -> Tensor:
        hidden = self.state(states)
        if self.query is not None:
            hidden = hidden + layout.spread(self.query(query))
        return tanh(hidden) @ self.context


class BilinearScore(nn.Module):
    """tanh(state . W query + b), with one query a row."""

    def __init__(self, width: int, query_width: int) -> None:
        super().__init__()
        self.query = nn.Linear(query_width, width, bias=False)
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, states: Tensor, layout: dakit.Segments, query: Tensor) -> Tensor:
        return (torch.linalg.vecdot(states, layout.spread(self.query(query))) + self.bias).tanh()
