"""Divides a source into training and validation rows."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dakit.data.domain import Domain
from dakit.interfaces.rows import Rows
from dakit.interfaces.task import Task
from dakit.utils.errors import UserError

# With fewer distinct rows, each is a case that recurs, and holding one out would lose that case.
_FEWEST_DISTINCT = 10


@dataclass(frozen=True)
class Labelled:
    rows: Rows
    labels: Sequence[str]

    @classmethod
    def join(cls, domains: Sequence[Domain]) -> Self:
        labels = [label for domain in domains for label in domain.labels]
        return cls(Rows.join([domain.rows for domain in domains]), labels)


@dataclass(frozen=True)
class Budget:
    """How the source is divided."""

    seed: int = 0
    validation_share: float = 0.1
    max_rows: int | None = None
    max_validation_rows: int | None = None


@dataclass(frozen=True)
class Source:
    """The rows of one or more labelled domains, end to end."""

    training: Labelled
    validation: Labelled
    task: Task
    """Fitted on the training labels."""
    sizes: Sequence[int]
    """The number of training rows from each domain."""

    @classmethod
    def of(
        cls, domains: Sequence[Domain], validation: Domain | None, task: Task, budget: Budget
    ) -> Self:
        """Validates on `validation`, else on each domain's `dev`, `test` or held-out share."""
        parts = [_divide(domain, validation is None, task, budget) for domain in domains]
        training, held_out = (list(side) for side in zip(*parts, strict=True))
        held_out = held_out if validation is None else [_labelled(validation)]
        name, joined = domains[0].name, Labelled.join(training)
        try:
            task.fit(joined.labels)
        except UserError as error:
            raise UserError(f"{name}: {error}") from error
        if not any(held_out):
            size = f"{len(joined.labels)} sample{'s' * (len(joined.labels) > 1)}"
            advice = "Add rows, or give --validation DATA."
            raise UserError(f"{name} is too small to hold rows out, with {size}. {advice}")
        for part in held_out:
            for label in dict.fromkeys(part.labels):
                if problem := task.problem_with(label):
                    raise UserError(
                        f"{part.name}: the validation label {label[:40]!r} {problem}. "
                        "Correct it, or rename it with data.source_labels."
                    )
        most = budget.max_validation_rows
        held_out = [part.sample(most and -(-most // len(parts)), budget.seed) for part in held_out]
        return cls(joined, Labelled.join(held_out), task, [*map(len, training)])


def _labelled(domain: Domain) -> Domain:
    if not domain:
        raise UserError(f"There is no usable row in {domain.summary()}.")
    if not any(domain.labels):
        raise domain.no_labels()
    return domain.labelled()


def _divide(domain: Domain, hold: bool, task: Task, budget: Budget) -> tuple[Domain, Domain]:
    domain = _labelled(domain)
    training = domain.split("train").sample(budget.max_rows, budget.seed)
    if not training:
        raise UserError(f"{domain.name}: no labelled row is in a file named `train`.")
    held_out = domain.split("dev") or domain.split("test")
    return _hold_out(training, task, budget) if hold and not held_out else (training, held_out)


def _hold_out(domain: Domain, task: Task, budget: Budget) -> tuple[Domain, Domain]:
    """A stratified share, with all copies of a row on one side and no class's last rows in it."""
    strata, by_stratum = task.strata(domain.labels), defaultdict(list)
    for copies in _duplicates(domain.rows):
        by_stratum[strata[copies[0]]].append(copies)
    random, held, left = np.random.default_rng(budget.seed), set[int](), Counter(strata)
    for groups in by_stratum.values():
        wanted = min(max(round(len(groups) * budget.validation_share), 1), len(groups) - 1)
        for group in random.permutation(len(groups)):
            if not wanted:
                break
            taken = Counter(strata[row] for row in groups[group])
            if all(2 * count <= left[stratum] for stratum, count in taken.items()):
                held.update(groups[group])
                left.subtract(taken)
                wanted -= 1
    return domain.take([i for i in range(len(domain)) if i not in held]), domain.take(sorted(held))


def _duplicates(rows: Rows) -> list[list[int]]:
    groups: dict[object, list[int]] = defaultdict(list)
    for row, content in enumerate(rows.contents()):
        groups[content].append(row)
    if len(groups) < _FEWEST_DISTINCT and not rows.texts:
        return [[row] for row in range(len(rows))]
    return list(groups.values())
