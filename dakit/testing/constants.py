"""Records the values that code treats as constants, so that finite differences can hold them."""

import inspect
from collections import deque
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_APPLY = vars(torch.autograd.Function)["apply"].__func__.__code__


class HeldConstants(TorchFunctionMode):
    """Finds each operation that a gradient cannot pass, such as `detach`, `item` or `no_grad`.

    Given an earlier instance, it makes those operations give what they gave then. The forward pass
    of a custom autograd function is left alone, since its backward pass must account for all of it.
    """

    def __init__(self, earlier: "HeldConstants | None" = None) -> None:
        super().__init__()
        self.recorded: list[tuple[Any, Any]] = []
        self._replayed = deque(earlier.recorded) if earlier else None
        self._wants_gradients = True

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if func is torch._C._set_grad_enabled and not _in_custom_function():
            self._wants_gradients = args[0]
        given = list(_tensors([args, kwargs]))
        written = args[0] if func is Tensor.__setitem__ else result
        if not any(tensor.requires_grad for tensor in given) or not _is_constant(written, given):
            return result
        if self._wants_gradients and _in_custom_function():
            return result
        if self._replayed is None:
            self.recorded.append((func, _copy(written)))
        elif self._replayed and self._replayed[0][0] == func:
            held = self._replayed.popleft()[1]
            if _shapes(held) != _shapes(written):
                return result
            if not any(written is tensor for tensor in given):
                return _copy(held)
            written.copy_(held)
        return result


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors(item)


def _shapes(value: Any) -> list[torch.Size]:
    return [tensor.shape for tensor in _tensors(value)]


def _is_constant(value: Any, given: list[Tensor]) -> bool:
    """Whether an operation's result holds real numbers that carry no gradient."""
    if isinstance(value, list | tuple):
        return any(_is_constant(item, given) for item in value)
    if not isinstance(value, Tensor):
        return isinstance(value, float | np.ndarray)
    if value.requires_grad:
        # A view taken under `no_grad` claims a gradient that it does not pass on.
        return not torch.is_grad_enabled() and not any(value is tensor for tensor in given)
    return value.is_floating_point()


def _copy(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)([_copy(item) for item in value])
    if isinstance(value, Tensor):
        # With the same flag, the operations that follow are recorded and replayed alike.
        return value.detach().clone().requires_grad_(value.requires_grad)
    return deepcopy(value)


def _in_custom_function() -> bool:
    frame = inspect.currentframe()
    while frame and frame.f_code is not _APPLY:
        frame = frame.f_back
    return frame is not None
