"""Labels that are numbers."""

import re
from collections.abc import Iterable

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d\d?)?", re.IGNORECASE | re.ASCII)


def as_number(label: str) -> float | None:
    """The value of a label such as `5`, `2.5` or `2,5`; None if it is no number."""
    return float(label.replace(",", ".")) if _NUMBER.fullmatch(label) else None


def in_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels: by value if all are numbers, and else by the alphabet."""
    distinct = set(labels)
    if None in map(as_number, distinct):
        return sorted(distinct, key=lambda label: (label.casefold(), label))
    return sorted(distinct, key=lambda label: (as_number(label), label))
