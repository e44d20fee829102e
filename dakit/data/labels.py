"""Labels as people write them in files: spellings, and the maps that rename them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import permutations
from math import inf
from typing import Self

from dakit.utils.errors import UserError, suggest
from dakit.utils.numbers import as_number

_RANGE = re.compile(r"(.*?)\s*\.\.\s*(.*)|([\d.]+)\s*-\s*([\d.]+)")
_CODE = re.compile(r"[-+]?0\d")
_MOST_COMPARED = 50
_ALIKE = 0.85


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """The same for all spellings of a label: `5` and `5.0`, `Good` and ` good`.

    `1.1` and `1.10`, or `1` and `01`, may be codes, and stay apart.
    """
    key = unicodedata.normalize("NFC", " ".join(label.split()).casefold())
    if as_number(key) is None or _CODE.match(key):
        return key
    value = Decimal(key := key.replace(",", "."))
    return str(int(value)) if value == value.to_integral() else key


class Spellings:
    """Some labels, each of which also stands for its other spellings."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = set(names)
        counts = Counter(map(label_key, self.names))
        self._by_key = {label_key(x): x for x in self.names if counts[label_key(x)] == 1}

    @classmethod
    def commonest(cls, labels: Iterable[str]) -> Self:
        """One name for each distinct label, in its commonest spelling."""
        names: dict[str, str] = {}
        for label, _ in Counter(filter(None, labels)).most_common():
            names.setdefault(label_key(label), label)
        return cls(names.values())

    def find(self, label: str) -> str | None:
        return label if label in self.names else self._by_key.get(label_key(label))


class LabelMap:
    """Renames labels. A key is a label, or a range of numbers such as `1..4`, `..4` or `5..`."""

    def __init__(self, names: Mapping[str, object], option: str = "") -> None:
        self.names = {old: "" if new is None else str(new) for old, new in names.items()}
        self.option, self._keys = option, Spellings(self.names)
        self._ranges = {key: bounds for key in self.names if (bounds := _bounds(key))}

    def key_for(self, label: str) -> str | None:
        """A label's own key beats a range, and an earlier range a later one."""
        if (key := self._keys.find(label)) is not None or (value := as_number(label)) is None:
            return key
        return next((k for k, (low, high) in self._ranges.items() if low <= value <= high), None)

    def check_matches(self, labels: Iterable[str]) -> None:
        present = set(labels)
        if unused := [key for key in self.names if key not in set(map(self.key_for, present))]:
            hint = suggest(unused[0], sorted(present)[:_MOST_COMPARED])
            raise UserError(f"{self.option}: {unused[0]!r} matches no label; {hint}")


def _bounds(key: str) -> tuple[float, float] | None:
    if not (match := _RANGE.fullmatch(key)):
        return None
    first, last = (end for end in match.groups() if end is not None)
    low, high = as_number(first) if first else -inf, as_number(last) if last else inf
    return None if low is None or high is None else (low, high)


def likely_synonyms(counts: Mapping[str, int]) -> dict[str, str]:
    """Labels that look like a short form or a misspelling of another, each with that other."""
    words = [x for x in counts if x.isalpha() and len(x) > 2] * (len(counts) <= _MOST_COMPARED)
    found = {}
    for label, other in permutations(words, 2):
        first, second = label.casefold(), other.casefold()
        rare = 5 * counts[label] <= counts[other]
        if second.startswith(first) or (
            rare and SequenceMatcher(None, first, second).ratio() > _ALIKE
        ):
            found[label] = other
    return {label: other for label, other in found.items() if other not in found}
