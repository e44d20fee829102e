"""Divides the CPU's threads within one call, and leaves their number as it was."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

import torch

T = TypeVar("T")
# More would wait for the interpreter.
_MOST_WORKERS = 4
_helper: ContextVar[ThreadPoolExecutor | None] = ContextVar("helper", default=None)


def helper_thread() -> ThreadPoolExecutor | None:
    """One more thread, while a limit of one thread an operation leaves a core idle."""
    return _helper.get()


@contextmanager
def at_most_threads(threads: int | None) -> Iterator[None]:
    """Inside, one operation uses at most so many threads."""
    before = torch.get_num_threads()
    if threads is None or threads >= before:
        yield
        return
    torch.set_num_threads(threads)
    helper = _pool(1, threads)
    token = _helper.set(helper if threads == 1 else None)
    try:
        yield
    finally:
        _helper.reset(token)
        helper.shutdown()
        torch.set_num_threads(before)


def map_on_cores(work: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """`map`, with the cores divided among items: threads that share a small kernel mostly wait."""
    cores, context = torch.get_num_threads(), copy_context()
    if (workers := min(cores, len(items), _MOST_WORKERS)) < 2:
        return list(map(work, items))
    with at_most_threads(cores // workers):
        pool = _pool(workers, cores // workers)
        try:
            return list(pool.map(lambda item: context.copy().run(work, item), items))
        finally:
            pool.shutdown(cancel_futures=True)


def _pool(workers: int, threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads,))
