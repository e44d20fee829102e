"""Tiny synthetic domains, for checks that must be quick and need no files."""

from collections.abc import Sequence

from dakit.data.domain import Domain
from dakit.data.loading import fitted_modality
from dakit.data.raw import RawData
from dakit.interfaces.task import Task
from dakit.registry.catalog import catalog


def synthetic_data(
    role: str, kind: str, rows: int = 24, labels: Sequence[str] = Task.sample_labels
) -> RawData:
    """Rows of the `source` or the `target`, with the three labels in turn."""
    classes = [row % len(labels) for row in range(rows)]
    table = catalog().find("modality", kind).load()().sample(role, classes)
    named = [labels[number] for number in classes]
    return RawData(role, [table], table.cells.assign(label=named), named, ["train"] * rows)


def synthetic_domain(
    role: str, kind: str, rows: int = 24, labels: Sequence[str] = Task.sample_labels
) -> Domain:
    modality = fitted_modality(synthetic_data("source", kind), kind)
    return Domain.of(synthetic_data(role, kind, rows, labels), modality)
