"""Labels as people write them, and the classes that they stand for."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Self

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?(e[-+]?\d\d?)?")
# How R, pandas, SQL and spreadsheets write a missing value.
_MISSING = re.compile(r"na|nan|n/a|<na>|null|#(n/a|div/0!|value!|ref!|name\?|num!)", re.IGNORECASE)


@lru_cache(maxsize=4096)
def clean_label(cell: str) -> str:
    """Empty where there is no label."""
    return "" if _MISSING.fullmatch(label := cell.strip()) else label


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """The same for all spellings of a label: `5` and `5.0`, `Good` and ` good`."""
    key = " ".join(label.split()).casefold()
    if _NUMBER.fullmatch(key):
        return format(Decimal(key.replace(",", ".")).normalize(), "f")
    return key


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]

    @classmethod
    def of(cls, labels: Iterable[str]) -> Self:
        """One class for each distinct label, in its commonest spelling; numbers sort by value."""
        spellings: dict[str, str] = {}
        for label, _ in Counter(labels).most_common():
            spellings.setdefault(label_key(label), label)
        numeric = all(map(_NUMBER.fullmatch, spellings))
        return cls(
            tuple(spellings[key] for key in sorted(spellings, key=float if numeric else str))
        )

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, label: str) -> bool:
        return label_key(label) in self._numbers

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {label_key(name): number for number, name in enumerate(self.names)}

    @property
    def ratings(self) -> list[float] | None:
        """The classes' values, if they form a scale: three or more numbers."""
        if len(self) < 3 or not all(map(_NUMBER.fullmatch, self._numbers)):
            return None
        return [float(key) for key in self._numbers]

    @property
    def values(self) -> Sequence[str | int]:
        """The names, as integers if all are whole numbers."""
        whole = all(re.fullmatch(r"-?\d{1,18}", key) for key in self._numbers)
        return list(map(int, self._numbers)) if whole else self.names

    def including(self, labels: Iterable[str]) -> Self:
        """These classes, then one for each label that is none of them."""
        return type(self)(self.names + self.of(x for x in labels if x not in self).names)

    def numbers(self, labels: Sequence[str]) -> list[int]:
        return [self._numbers[label_key(label)] for label in labels]
