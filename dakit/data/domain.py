"""One data set in memory."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import numpy as np
from pandas import DataFrame

from dakit.data.labels import LabelMap, Spellings, label_key, likely_synonyms
from dakit.data.raw import RawData
from dakit.interfaces.modality import Modality, Reading, Table
from dakit.interfaces.reader import Reader
from dakit.interfaces.rows import Rows
from dakit.utils.digest import digest
from dakit.utils.errors import UserError
from dakit.utils.numbers import in_order
from dakit.utils.spreadsheet import is_missing

# Public sets give this label to every row of a split whose labels are withheld.
_WITHHELD = "-1"
_LISTED = 10


@dataclass(frozen=True)
class Domain:
    """The usable rows of a table, with their labels and splits."""

    name: str
    table: DataFrame
    """Every row and column that was read."""
    places: Sequence[int]
    """Where in `table` each usable row stands."""
    rows: Rows
    labels: Sequence[str]
    """Empty strings where there is no label."""
    splits: Sequence[str]
    """`train`, `dev` or `test`."""
    problems: Mapping[int, str] = field(default_factory=dict)
    """Why each other row of `table` cannot be used."""
    notes: Mapping[str, int] = field(default_factory=dict)
    """How many rows each other stated rule applied to."""
    scored_split: str | None = None
    """As a target, adapt on `train` and score this split. By default all rows serve both."""
    set_aside: Mapping[int, str] = field(default_factory=dict)
    """By place, the cells such as `NA` that count as no label unless a map keeps them."""
    exact_labels: bool = False
    unused_columns: Sequence[str] = ()
    modality_state: dict[str, Any] = field(default_factory=dict)
    """What the modality that read it had learnt from the source."""

    @classmethod
    def of(cls, raw: RawData, modality: Modality) -> Self:
        return cls.from_reading(raw, modality, modality.read(raw.tables))

    @classmethod
    def from_reading(cls, raw: RawData, modality: Modality, reading: Reading) -> Self:
        places = [place for place in range(len(raw.labels)) if place not in reading.problems]
        set_aside = {} if raw.exact_labels else _not_labels(raw, modality.unlabelled)
        given = dict.fromkeys(name for table in raw.tables for name in table.cells.columns)
        used = {*reading.used, Reader.MENTIONS}
        return cls(
            raw.name,
            raw.cells,
            places,
            reading.rows,
            ["" if place in set_aside else raw.labels[place] for place in places],
            [raw.splits[place] for place in places],
            reading.problems,
            reading.notes,
            raw.scored_split,
            set_aside,
            raw.exact_labels,
            [str(name) for name in given if name not in used],
            modality.state(),
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def fingerprint(self) -> str:
        return digest(self.rows.fingerprint, self.written_labels, self.splits)

    @property
    def written_labels(self) -> list[str]:
        """The labels, with those that were set aside."""
        pairs = zip(self.labels, self.places, strict=True)
        return [label or self.set_aside.get(place, "") for label, place in pairs]

    def take(self, ids: Sequence[int]) -> Self:
        if len(ids) == len(self) and list(ids) == list(range(len(self))):
            return self
        return replace(
            self,
            places=[self.places[i] for i in ids],
            rows=self.rows.take(ids),
            labels=[self.labels[i] for i in ids],
            splits=[self.splits[i] for i in ids],
        )

    def labelled(self) -> Self:
        return self.take([i for i, label in enumerate(self.labels) if label])

    def split(self, name: str) -> Self:
        return self.take([i for i, split in enumerate(self.splits) if split == name])

    def adaptable(self) -> Self:
        """As a target, the rows that training may see."""
        return self.split("train") if self.scored_split else self

    def sample(self, rows: int | None, seed: int) -> Self:
        """At most so many rows, chosen without a look at their labels."""
        if rows is None or len(self) <= rows:
            return self
        return self.take(sorted(np.random.default_rng(seed).permutation(len(self))[:rows].tolist()))

    def relabelled(self, names: LabelMap) -> Self:
        if not names.names:
            return self
        key_for, written = cache(names.key_for), self.written_labels
        keys = [key_for(cell) if cell else None for cell in written]
        pairs = zip(self.labels, keys, strict=True)
        return replace(self, labels=[old if k is None else names.names[k] for old, k in pairs])

    def respelt(self, spellings: Spellings) -> Self:
        """With each label in its known spelling. A known label is never set aside."""
        find, pairs = (
            cache(spellings.find),
            list(zip(self.labels, self.written_labels, strict=True)),
        )
        labels = [find(cell) or label for label, cell in pairs]
        changes = Counter(
            f"spelt {old[:20]!r} count as {new[:20]!r}"
            for old, new in zip(self.labels, labels, strict=True)
            if old and old != new
        )
        return replace(self, labels=labels, notes={**self.notes, **dict(changes.most_common(5))})

    def label_counts(self) -> dict[str, int]:
        counts = Counter(filter(None, self.labels))
        return {label: counts[label] for label in in_order(counts)}

    def no_labels(self) -> UserError:
        """The error for data that should be labelled, and is not."""
        if self.set_aside:
            return UserError(f"No row has a label. {self.summary()}")
        return Table(self.name, self.table).missing("label")

    def remarks(self, role: str = "source") -> list[str]:
        """A phrase for each rule that applied, with its count."""
        counts = Counter(f"left out: {cause}" for cause in self.problems.values())
        counts.update(self.notes)
        for label, cell in zip(self.labels, self.written_labels, strict=True):
            if cell and not label:
                keep = f"data.{role}_labels={{{cell!r}: {cell!r}}}"
                counts[f'marked {cell} count as unlabelled (to keep them, add "{keep}")'] += 1
        counts["more have no label"] = self.written_labels.count("") * any(self.labels)
        found = [f"{count:,} {rule}" for rule, count in counts.items() if count]
        if self.unused_columns:
            found.append(f"columns not used: {_listed(self.unused_columns)}")
        if not self.exact_labels and (alike := likely_synonyms(self.label_counts())):
            merge = ", ".join(f"{label}: {other}" for label, other in alike.items())
            found.append(
                f'some labels look alike (to merge them, add "data.{role}_labels={{{merge}}}")'
            )
        return found

    def summary(self, role: str = "source") -> str:
        counts = self.label_counts()
        size = f"{sum(counts.values()):,} labelled" if counts else f"{len(self):,} unlabelled"
        head = f"{self.name}: {size} rows of {self.rows.kind}"
        if len(counts) > 5 * _LISTED:
            head += f" ({len(counts):,} distinct labels)"
        elif counts:
            head += f" ({_listed([f'{name[:20]}: {count:,}' for name, count in counts.items()])})"
        return "; ".join([head, *self.remarks(role)])


def unify_spellings(domains: Sequence[Domain]) -> list[Domain]:
    """The domains with each label in its commonest spelling, unless Python gave the labels."""
    if domains[0].exact_labels:
        return list(domains)
    spellings = Spellings.commonest(label for domain in domains for label in domain.labels)
    return [domain.respelt(spellings) for domain in domains]


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more


def _not_labels(raw: RawData, conventions: Collection[str]) -> dict[int, str]:
    cells = set(filter(None, raw.labels))
    missing = {cell for cell in cells if is_missing(cell) or label_key(cell) in conventions}
    pairs = set(zip(raw.splits, raw.labels, strict=True))
    shown = {split for split, cell in pairs if cell and label_key(cell) != _WITHHELD}
    return {
        place: cell
        for place, (split, cell) in enumerate(zip(raw.splits, raw.labels, strict=True))
        if cell and (cell in missing or split not in shown)
    }
