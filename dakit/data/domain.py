"""One data set in memory."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from pandas import DataFrame

from dakit.data.labels import Classes, label_key
from dakit.interfaces.rows import Rows
from dakit.utils.digest import digest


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

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def fingerprint(self) -> str:
        return digest(self.rows.fingerprint, self.labels, self.splits)

    def take(self, ids: Sequence[int]) -> Self:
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

    def relabelled(self, names: Mapping[str, Any]) -> Self:
        new = {label_key(old): str(name) for old, name in names.items()}
        return replace(self, labels=[new.get(label_key(label), label) for label in self.labels])

    def label_counts(self) -> dict[str, int]:
        labels = list(filter(None, self.labels))
        classes = Classes.of(labels)
        counts = Counter(classes.numbers(labels))
        return {name: counts[number] for number, name in enumerate(classes.names)}

    def remarks(self) -> list[str]:
        """A phrase for each rule that applied, with its count."""
        left_out = Counter(f"left out: {cause}" for cause in self.problems.values())
        return [f"{count:,} {rule}" for rule, count in {**left_out, **self.notes}.items() if count]

    def summary(self) -> str:
        labelled = sum(map(bool, self.labels))
        counts = f"{labelled:,} labelled" if labelled else f"{len(self):,} unlabelled"
        classes = [f"{name[:20]}: {count:,}" for name, count in self.label_counts().items()]
        listed = f" ({', '.join(classes[:10])}{', ...' * (len(classes) > 10)})" * bool(classes)
        return "; ".join(
            [f"{self.name}: {counts} rows of {self.rows.kind}{listed}", *self.remarks()]
        )
