"""What the benchmarks share."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from os import wait4
from typing import Any, NamedTuple


def in_turns(contenders: Mapping[str, Callable[[], Any]], rounds: int) -> dict[str, float]:
    """Median seconds. They take turns, so that a change in the machine's speed hits all alike."""
    seconds = {name: list[float]() for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            start = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


class Usage(NamedTuple):
    seconds: float
    peak_gb: float
    output: str


def in_a_process(*arguments: object) -> Usage:
    """Runs Python from a cold start. The peak is read as Linux gives it."""
    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert process.stdout
    output = process.stdout.read()
    _, status, usage = wait4(process.pid, 0)
    if status:
        raise RuntimeError(output)
    return Usage(time.perf_counter() - start, usage.ru_maxrss / 2**20, output)


def show(*cells: object) -> None:
    """A row of a Markdown table."""
    texts: Iterable[str] = (f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells)
    print("|", " | ".join(texts), "|", flush=True)
