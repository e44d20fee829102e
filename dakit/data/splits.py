"""Divides a source into training and validation rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dakit.data.columns import missing_column
from dakit.data.domain import Domain
from dakit.data.labels import Classes, label_key
from dakit.interfaces.rows import Rows
from dakit.utils.errors import UserError

HELD_OUT_SHARE = 0.1
MAX_CLASSES = 1000


@dataclass(frozen=True)
class Labelled:
    rows: Rows
    labels: Sequence[str]

    @classmethod
    def join(cls, domains: Sequence[Domain]) -> Self:
        labels = [label for domain in domains for label in domain.labels]
        return cls(Rows.join([domain.rows for domain in domains]), labels)


@dataclass(frozen=True)
class Source:
    """The rows of one or more labelled domains, end to end."""

    training: Labelled
    validation: Labelled
    classes: Classes
    sizes: Sequence[int]
    """The number of training rows from each domain."""

    @classmethod
    def of(
        cls,
        domains: Sequence[Domain],
        validation: Domain | None,
        seed: int,
        max_rows: int | None,
        max_validation_rows: int | None = None,
    ) -> Self:
        """Validates on `validation`, else on each domain's `dev`, `test` or held-out tenth."""
        parts = [_divide(domain, validation is None, seed, max_rows) for domain in domains]
        training, held_out = (list(side) for side in zip(*parts, strict=True))
        held_out = held_out if validation is None else [_labelled(validation)]
        classes, name = Classes.of(x for part in training for x in part.labels), domains[0].name
        if not 2 <= len(classes) <= MAX_CLASSES:
            found = "one class" if len(classes) == 1 else f"{len(classes)} classes"
            raise UserError(
                f"{name}: a source needs 2 to {MAX_CLASSES} classes, and this has {found}, "
                f"such as {classes.names[0]!r}. Is --label-column right?"
            )
        if not any(held_out):
            raise UserError(f"{name} is too small to hold rows out. Give --validation DATA.")
        for part in held_out:
            for label in Classes.of(x for x in part.labels if x not in classes).names:
                raise UserError(
                    f"{part.name}: the validation label {label!r} is in no training row. "
                    "Correct it, or rename it with data.source_labels."
                )
        share = max_validation_rows and -(-max_validation_rows // len(held_out))
        held_out = [part.sample(share, seed) for part in held_out]
        return cls(Labelled.join(training), Labelled.join(held_out), classes, [*map(len, training)])


def _labelled(domain: Domain) -> Domain:
    if not domain:
        raise UserError(f"There is no usable row in {domain.summary()}.")
    if not any(domain.labels):
        raise missing_column("label", domain.table, domain.name)
    return domain.labelled()


def _divide(domain: Domain, hold: bool, seed: int, max_rows: int | None) -> tuple[Domain, Domain]:
    domain = _labelled(domain)
    training = domain.split("train").sample(max_rows, seed)
    if not training:
        raise UserError(f"{domain.name}: no labelled row is in a file named `train`.")
    held_out = domain.split("dev") or domain.split("test")
    return _hold_out(training, seed) if hold and not held_out else (training, held_out)


def _hold_out(domain: Domain, seed: int) -> tuple[Domain, Domain]:
    """A stratified tenth, with all rows of one text on one side."""
    rows_of_text: dict[object, list[int]] = defaultdict(list)
    for row, text in enumerate(domain.rows.texts or range(len(domain))):
        rows_of_text[text].append(row)
    texts_of_label: dict[str, list[list[int]]] = defaultdict(list)
    for rows in rows_of_text.values():
        texts_of_label[label_key(domain.labels[rows[0]])].append(rows)
    random, held = np.random.default_rng(seed), set[int]()
    for texts in texts_of_label.values():
        count = min(max(round(len(texts) * HELD_OUT_SHARE), 1), len(texts) - 1)
        held.update(row for text in random.permutation(len(texts))[:count] for row in texts[text])
    return domain.take([i for i in range(len(domain)) if i not in held]), domain.take(sorted(held))
