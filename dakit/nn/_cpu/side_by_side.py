"""Runs a differentiable function on two sets of tensors at once, on a thread each.

Threads that share one small kernel wait for each other at every time step. These meet only twice.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from dakit.utils.threads import helper_thread


def _both(work: Callable[[int], Any]) -> list[Any]:
    if (helper := helper_thread()) is None:
        return [work(0), work(1)]
    second = helper.submit(work, 1)
    return [work(0), second.result()]


class _SideBySide(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, function: Callable[..., Tensor], *tensors: Tensor) -> tuple[Tensor, ...]:
        leaves = [tensor.detach().requires_grad_(tensor.requires_grad) for tensor in tensors]
        sides = ctx.sides = leaves[: len(leaves) // 2], leaves[len(leaves) // 2 :]
        ctx.outputs = _both(torch.enable_grad()(lambda side: function(*sides[side])))
        return tuple(output.detach() for output in ctx.outputs)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        def gradients(side: int) -> list[Tensor | None]:
            leaves = ctx.sides[side]
            wanted = [leaf for leaf in leaves if leaf.requires_grad]
            found = iter(
                torch.autograd.grad(ctx.outputs[side], wanted, grads[side], retain_graph=True)
            )
            return [next(found) if leaf.requires_grad else None for leaf in leaves]

        first, second = _both(gradients)
        return None, *first, *second


def side_by_side(
    function: Callable[..., Tensor], sides: Sequence[Sequence[Tensor]]
) -> list[Tensor]:
    """`[function(*side) for side in sides]`, with the same values and gradients."""
    if len(sides) == 2 and helper_thread() and torch.is_grad_enabled():
        return list(_SideBySide.apply(function, *sides[0], *sides[1]))
    return [function(*side) for side in sides]
