"""Progress with time left: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from dakit.cli.console import errors

_SECONDS_A_LINE = 10

Report = Callable[[str, float, float], None]
"""Takes a label, the work done and all the work."""


class _Clock:
    """Extrapolates from the first report, since a resumed run does not start at zero."""

    def __init__(self) -> None:
        self.first: tuple[float, float] | None = None

    def left(self, done: float, total: float) -> str:
        self.first = self.first or (time.monotonic(), done)
        started, done_then = self.first
        if done == done_then:
            return ""
        seconds = (time.monotonic() - started) * (total - done) / (done - done_then)
        return f"about {timedelta(seconds=round(seconds))} left"


@contextmanager
def progress(bar: bool = True) -> Iterator[Report]:
    """Without `bar`, standard output is left alone."""
    clock = _Clock()
    if not (bar and sys.stderr.isatty()):
        due = time.monotonic() + _SECONDS_A_LINE / 2

        def report(label: str, done: float, total: float) -> None:
            nonlocal due
            if (left := clock.left(done, total)) and time.monotonic() >= due:
                errors(f"{label}: {done / total:.0%}, {left}")
                due = time.monotonic() + _SECONDS_A_LINE

        yield report
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    text = [
        TextColumn(form, markup=False) for form in ("{task.description}", "{task.fields[left]}")
    ]
    console = Console(stderr=True)
    with Progress(
        text[0], BarColumn(), text[1], console=console, transient=True, refresh_per_second=4
    ) as display:
        task = display.add_task("preparing", total=None, left="")
        yield lambda label, done, total: display.update(
            task, description=label, completed=done, total=total, left=clock.left(done, total)
        )
