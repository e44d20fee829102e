"""Fits a run to the machine."""

import ctypes
import platform
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import torch

from dakit.utils.errors import UserError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
# More would wait for the interpreter.
_MOST_WORKERS = 4
T = TypeVar("T")


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UserError(f"device: this machine has no {name}. Use device=auto.")
    return device


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 only where the hardware multiplies it natively."""
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


@contextmanager
def at_most_threads(threads: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    if threads is None or threads >= before:
        yield
        return
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def map_on_cores(work: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """`map`, with the cores divided among items: threads that share a small kernel mostly wait."""
    cores = torch.get_num_threads()
    if (workers := min(cores, len(items), _MOST_WORKERS)) < 2:
        return list(map(work, items))
    with at_most_threads(cores // workers):
        pool = ThreadPoolExecutor(workers, "", torch.set_num_threads, (cores // workers,))
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def keep_freed_memory() -> None:
    """Have glibc reuse large blocks, which it otherwise maps and faults in anew at every step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
