"""A recurrence over a packed grid with a hand-written backward pass.

Each step's tensors fit the processor's cache, and both directions share each call.
"""

from typing import Any

import torch
from torch import Tensor

from dakit.nn._cpu.cells import Cell
from dakit.nn.products import dtype_for, prefers_onednn, product


def _products(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.mT` for each direction."""
    if prefers_onednn(left.dtype):
        return torch.stack([product(*pair) for pair in zip(left, right, strict=True)])
    return torch.bmm(left, right.mT)


class Stepping(torch.autograd.Function):
    """Runs a cell over rows of a table of projected inputs.

    `index` is [steps, directions, columns] and `weight` is [directions, gates, width].
    Gives the states, [steps, directions, columns, width].
    """

    @staticmethod
    def forward(
        ctx: Any, table: Tensor, index: Tensor, weight: Tensor, bias: Tensor | None, cell: Cell
    ) -> Tensor:
        steps, directions, columns = index.shape
        weight = weight.to(dtype_for(table))
        states = table.new_empty(steps, directions, columns, weight.shape[-1])
        memory = state = torch.zeros_like(states[0])
        ctx.steps = []
        for rows, out in zip(index.flatten(1), states, strict=True):
            previous = state.to(weight.dtype, copy=True)
            recurrent = _products(previous, weight)
            gates = table.index_select(0, rows).view(directions, columns, -1)
            saved = cell.forward(
                gates, recurrent if bias is None else recurrent + bias, memory, out
            )
            memory, state = saved[0], out
            if any(ctx.needs_input_grad):
                ctx.steps.append((rows, previous, saved))
        ctx.weight, ctx.cell, ctx.table_shape = weight, cell, table.shape
        return states

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad_states: Tensor) -> tuple[Tensor | None, ...]:
        transposed = ctx.weight.mT.contiguous()
        grad_table = grad_states.new_zeros(ctx.table_shape)
        grad_weight = grad_states.new_zeros(ctx.weight.shape)
        grad_bias = (
            torch.zeros_like(grad_weight[:, None, :, 0]) if ctx.needs_input_grad[3] else None
        )
        carried = grad_state = torch.zeros_like(grad_states[0])
        for (rows, previous, saved), grad in zip(
            reversed(ctx.steps), reversed(grad_states.unbind()), strict=True
        ):
            grad_gates, grad_recurrent, carried = ctx.cell.backward(
                grad + grad_state, carried, saved
            )
            grad_table.index_add_(0, rows, grad_gates.flatten(0, 1))
            if grad_bias is not None:
                grad_bias += grad_recurrent.sum(1, keepdim=True)
            grad_recurrent = grad_recurrent.to(transposed.dtype)
            grad_weight += torch.bmm(grad_recurrent.mT, previous)
            grad_state = _products(grad_recurrent, transposed)
        return grad_table, None, grad_weight, grad_bias, None
