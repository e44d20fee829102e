"""Output. Results go to standard output; progress, warnings and errors to standard error."""

import logging
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from shutil import get_terminal_size

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """Users' text may not steer the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def results(text: str = "") -> None:
    print(printable(text))


def errors(text: str) -> None:
    print(printable(text), file=sys.stderr)


def table(rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. On a terminal the last one wraps."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for *first, last in cells:
        start = "".join(cell.ljust(width + 2) for cell, width in zip(first, widths, strict=False))
        if sys.stdout.isatty():
            lines = textwrap.wrap(last, max(get_terminal_size().columns - len(start), 30))
            last = ("\n" + " " * len(start)).join(lines)
        print((start + last).rstrip())


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        errors(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def log_to_console(level: int = logging.INFO) -> None:
    for name in ("dakit", "dakit_plugins"):
        logging.getLogger(name).handlers = [_Handler()]
        logging.getLogger(name).setLevel(level)
