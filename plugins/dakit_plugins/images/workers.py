"""Reads images on worker threads, a bounded number at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_MOST_WORKERS, _READ_AHEAD = 8, 32
Item = TypeVar("Item")
Result = TypeVar("Result")


def read_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map`, in order. `Executor.map` would start on every item, and hold every result."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(min(threads, _MOST_WORKERS)) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > _READ_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
