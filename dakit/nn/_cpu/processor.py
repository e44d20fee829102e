"""Where torch's default library, Intel's MKL, is slow. Elsewhere it beats each way around it."""

import torch


def has_slow_tanh() -> bool:
    return _is_amd()


def has_slow_products() -> bool:
    """There MKL reaches half of oneDNN's rate."""
    return _is_amd() and torch.cpu.get_capabilities().get("avx512_f", False)


def _is_amd() -> bool:
    # Only AMD's designs have these instructions.
    return torch.cpu.get_capabilities().get("sse4a", False)
