"""The number format that a run allows for large matrix products."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

_product_dtype = ContextVar("product_dtype", default=torch.float32)


def product_dtype() -> torch.dtype:
    """bfloat16 in a training step that allows it, else float32. Layers opt in by reading it."""
    return _product_dtype.get()


@contextmanager
def products_in(dtype: torch.dtype) -> Iterator[None]:
    token = _product_dtype.set(dtype)
    try:
        yield
    finally:
        _product_dtype.reset(token)
