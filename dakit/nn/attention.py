"""Attention scores over tokens that lie end to end. `Segments.softmax` makes them weights."""

import torch
from torch import Tensor, nn

from dakit.interfaces.batch import Segments
from dakit.nn.products import Dense, dense


def tanh_score(states: Tensor, layer: nn.Linear, context: Tensor) -> Tensor:
    """tanh(layer(states)) . context, for each token."""
    # tanh(x) is 2 sigmoid(2x) - 1, which is several times as fast as MKL's tanh on AMD.
    bias = None if layer.bias is None else 2 * layer.bias
    return dense(states, 2 * layer.weight, bias).sigmoid() @ (2 * context) - context.sum()


class AdditiveScore(nn.Module):
    """u . tanh(W [state; query] + b), with an optional query for each row."""

    def __init__(self, width: int, query_width: int = 0) -> None:
        super().__init__()
        self.state = Dense(width, width)
        self.query = nn.Linear(query_width, width, bias=False) if query_width else None
        self.context = nn.Parameter(torch.randn(width) / width)

    def forward(self, states: Tensor, layout: Segments, query: Tensor | None = None) -> Tensor:
        if self.query is None:
            return tanh_score(states, self.state, self.context)
        return (self.state(states) + layout.spread(self.query(query))).tanh() @ self.context


class BilinearScore(nn.Module):
    """tanh(state . W query + b), with one query a row."""

    def __init__(self, width: int, query_width: int) -> None:
        super().__init__()
        self.query = nn.Linear(query_width, width, bias=False)
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, states: Tensor, layout: Segments, query: Tensor) -> Tensor:
        return (torch.linalg.vecdot(states, layout.spread(self.query(query))) + self.bias).tanh()
