"""Attention scores over tokens that lie end to end. `Segments.softmax` makes them weights."""

from typing import Any

import torch
from torch import Tensor, nn

from dakit.interfaces.batch import Segments
from dakit.nn.products import Dense, bucketed, dtype_for, is_large, product, tanh, tanh_


class _TanhScore(torch.autograd.Function):
    """Keeps the hidden layer in the products' format, and folds `context` into the weights."""

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, bias: Tensor | None, context: Tensor
    ) -> Tensor:
        inputs = bucketed(states, dtype_for(states))
        hidden = product(inputs, weight.to(inputs.dtype))
        tanh_(hidden if bias is None else hidden.add_(bias.to(hidden.dtype)))
        ctx.save_for_backward(inputs, hidden, weight, context)
        return (hidden @ context.to(hidden.dtype))[: len(states)].to(states.dtype)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs, hidden, weight, context = ctx.saved_tensors
        padded = bucketed(grad, hidden.dtype)
        slopes = torch.ops.aten.tanh_backward(padded[:, None], hidden)
        folded = (weight.T * context).to(hidden.dtype).contiguous()
        return (
            product(slopes, folded)[: len(grad)].to(grad.dtype),
            product(slopes.T, inputs.T) * context[:, None],
            slopes.sum(0) * context if ctx.needs_input_grad[2] else None,
            (padded @ hidden).to(grad.dtype),
        )


def tanh_score(states: Tensor, layer: nn.Linear, context: Tensor) -> Tensor:
    """tanh(layer(states)) . context, for each token."""
    if is_large(states, layer.weight):
        return _TanhScore.apply(states, layer.weight, layer.bias, context)
    return tanh(layer(states)) @ context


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
        return tanh(self.state(states) + layout.spread(self.query(query))) @ self.context


class BilinearScore(nn.Module):
    """tanh(state . W query + b), with one query a row."""

    def __init__(self, width: int, query_width: int) -> None:
        super().__init__()
        self.query = nn.Linear(query_width, width, bias=False)
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, states: Tensor, layout: Segments, query: Tensor) -> Tensor:
        return (torch.linalg.vecdot(states, layout.spread(self.query(query))) + self.bias).tanh()
