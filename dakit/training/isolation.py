"""Keeps a fit and its host program from affecting each other."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from dakit.training.hardware import choose_device
from dakit.training.randomness import own_generators


@contextmanager
def isolated(device: str) -> Iterator[None]:
    """Inside, torch has its usual settings and the caller's random state is safe."""
    chosen = choose_device(device)
    with (
        own_generators(chosen),
        torch.inference_mode(False),
        torch.enable_grad(),
        # torch clears its cache of cast weights only outside all autocast blocks, this one too.
        torch.autocast(chosen.type, enabled=False, cache_enabled=False),
    ):
        dtype = torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)
        try:
            yield
        finally:
            torch.set_default_dtype(dtype)
