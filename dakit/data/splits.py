"""Divides a source into training and validation rows."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from dakit.data.columns import missing_column
from dakit.data.domain import Domain
from dakit.data.labels import Classes, label_key
from dakit.interfaces.errors import UserError

HELD_OUT_SHARE = 0.1
MAX_CLASSES = 1000


@dataclass(frozen=True)
class Source:
    training: Domain
    validation: Domain
    classes: Classes

    @classmethod
    def of(cls, domain: Domain, validation: Domain | None, seed: int, max_rows: int | None) -> Self:
        """Validates on `validation`, else on `dev`, else on `test`, else on a held-out tenth."""
        for given in (domain, validation):
            if given is not None and not any(given.labels):
                raise missing_column("label", given.table, given.name)
        domain = domain.labelled()
        training = domain.split("train").sample(max_rows, seed)
        if not training:
            raise UserError(f"{domain.name}: no labelled row is in a file named `train`.")
        held_out = (
            validation.labelled() if validation else domain.split("dev") or domain.split("test")
        )
        classes = Classes.of(training.labels)
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise UserError(
                f"{domain.name}: a source needs 2 to {MAX_CLASSES} classes, and this has "
                f"{len(classes)}, such as {classes.names[0]!r}. Is --label-column right?"
            )
        if not held_out:
            training, held_out = _hold_out(training, seed)
        if strange := Classes.of(x for x in held_out.labels if x not in classes).names:
            raise UserError(
                f"{held_out.name}: the validation label {strange[0]!r} is in no training row. "
                "Correct it, or rename it with data.source_labels."
            )
        return cls(training, held_out, classes)


def _hold_out(domain: Domain, seed: int) -> tuple[Domain, Domain]:
    """A stratified tenth, with all rows of one text on one side."""
    rows_of_text: dict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(domain.rows.texts):
        rows_of_text[text].append(row)
    texts_of_label: dict[str, list[list[int]]] = defaultdict(list)
    for rows in rows_of_text.values():
        texts_of_label[label_key(domain.labels[rows[0]])].append(rows)
    random, held = np.random.default_rng(seed), set[int]()
    for texts in texts_of_label.values():
        count = min(max(round(len(texts) * HELD_OUT_SHARE), 1), len(texts) - 1)
        held.update(row for text in random.permutation(len(texts))[:count] for row in texts[text])
    if not held:
        raise UserError(f"{domain.name} is too small to hold rows out. Give --validation DATA.")
    return domain.take([i for i in range(len(domain)) if i not in held]), domain.take(sorted(held))
