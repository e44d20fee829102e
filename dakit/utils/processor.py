"""What this processor is fast and slow at."""

import torch


def has_fast_bfloat16() -> bool:
    """Intel's processors gain only with AMX. With AVX-512 alone, float32 is faster there."""
    return _has("amx_bf16") or (_is_amd() and _has("avx512_bf16"))


def has_slow_products() -> bool:
    """Whether torch's default for float32, Intel's MKL, reaches only half of oneDNN's rate."""
    return _is_amd() and _has("avx512_f")


def has_slow_tanh() -> bool:
    """Whether MKL's tanh takes several times as long as a sigmoid."""
    return _is_amd()


def _is_amd() -> bool:
    # Only AMD's designs have these instructions.
    return _has("sse4a")


def _has(instructions: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(instructions))
