"""What the benchmarks share."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple


def in_turns(
    contenders: Mapping[str, Callable[[], Any]],
    rounds: int,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Median seconds. They take turns, so that a change in the machine's speed hits all alike."""
    seconds = {name: list[float]() for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            start = clock()
            work()
            seconds[name].append(clock() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


class Usage(NamedTuple):
    seconds: float
    peak_gb: float
    output: str


# A child inherits its parent's peak memory, so a small process stands between the two.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)
"""


def in_a_process(*arguments: object) -> Usage:
    """Runs Python from a cold start. The peak is read as Linux gives it."""
    command = [sys.executable, "-S", "-c", _MEASURE, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    output, _, measured = done.stdout.rstrip().rpartition("\n")
    seconds, peak = map(float, measured.split())
    return Usage(seconds, peak, output)


def show(*cells: object) -> None:
    """A row of a Markdown table."""
    texts: Iterable[str] = (f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells)
    print("|", " | ".join(texts), "|", flush=True)
