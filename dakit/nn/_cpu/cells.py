"""One step of an LSTM and of a GRU, forward and backward, in torch's gate order.

Tensors are [directions, columns, width]. `forward` may overwrite its inputs. `backward` returns the
gradients of the input's and the state's share of the gates, and what to carry to the step before.
"""

from typing import Protocol

import torch
from torch import Tensor

from dakit.utils import processor

_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
_tanh_backward = torch.ops.aten.tanh_backward

Saved = tuple[Tensor, ...]
# A sigmoid of this is exactly 0 in every float format.
CLOSED = -1e4


def tanh_(inputs: Tensor) -> Tensor:
    """In place; through the sigmoid where that is faster."""
    if processor.has_slow_tanh():
        return inputs.mul_(2).sigmoid_().mul_(2).sub_(1)
    return inputs.tanh_()


class Cell(Protocol):
    clearing: tuple[float, ...]
    """The gate inputs that bring the state to zero."""

    def forward(self, gates: Tensor, recurrent: Tensor, memory: Tensor, out: Tensor) -> Saved:
        """Write the new state to `out`. Returns the new memory, then what `backward` needs."""

    def backward(self, grad: Tensor, carried: Tensor, saved: Saved) -> Saved: ...


class LstmCell:
    clearing: tuple[float, ...] = (CLOSED, CLOSED, 0.0, CLOSED)

    def forward(self, gates: Tensor, recurrent: Tensor, memory: Tensor, out: Tensor) -> Saved:
        write, forget, candidate, read = gates.add_(recurrent).chunk(4, -1)
        candidate.mul_(2)
        gates.sigmoid_()
        candidate.mul_(2).sub_(1)
        updated = (forget * memory).addcmul_(write, candidate)
        squashed = tanh_(updated.clone())
        torch.mul(read, squashed, out=out)
        return updated, memory, squashed, gates

    def backward(self, grad: Tensor, carried: Tensor, saved: Saved) -> Saved:
        _, memory, squashed, gates = saved
        write, forget, candidate, read = gates.chunk(4, -1)
        grad_memory = _tanh_backward(grad * read, squashed).add_(carried)
        grad_gates = torch.empty_like(gates)
        grad_write, grad_forget, grad_candidate, grad_read = grad_gates.chunk(4, -1)
        torch.mul(grad_memory, candidate, out=grad_write)
        torch.mul(grad_memory, memory, out=grad_forget)
        torch.mul(grad, squashed, out=grad_read)
        _sigmoid_backward(grad_gates, gates, grad_input=grad_gates)
        _tanh_backward.grad_input(grad_memory * write, candidate, grad_input=grad_candidate)
        return grad_gates, grad_gates, grad_memory.mul_(forget)


class GruCell:
    """Its memory is its state."""

    clearing: tuple[float, ...] = (CLOSED, CLOSED, 0.0)

    def forward(self, gates: Tensor, recurrent: Tensor, memory: Tensor, out: Tensor) -> Saved:
        split = 2 * memory.shape[-1]
        reset, keep, candidate = gates.chunk(3, -1)
        gates[..., :split].add_(recurrent[..., :split]).sigmoid_()
        recalled = recurrent[..., split:].to(gates.dtype, copy=True)
        tanh_(candidate.addcmul_(reset, recalled))
        updated = torch.lerp(candidate, memory, keep)
        out.copy_(updated)
        return updated, memory, recalled, gates

    def backward(self, grad: Tensor, carried: Tensor, saved: Saved) -> Saved:
        _, memory, recalled, gates = saved
        reset, keep, candidate = gates.chunk(3, -1)
        grad = grad + carried
        kept = grad * keep
        grad_gates = torch.empty_like(gates)
        grad_reset, grad_keep, grad_candidate = grad_gates.chunk(3, -1)
        _tanh_backward.grad_input(grad - kept, candidate, grad_input=grad_candidate)
        _sigmoid_backward(grad_candidate * recalled, reset, grad_input=grad_reset)
        _sigmoid_backward(grad * (memory - candidate), keep, grad_input=grad_keep)
        return grad_gates, torch.cat([grad_reset, grad_keep, grad_candidate * reset], -1), kept
