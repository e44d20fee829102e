"""Applies a recipe's label maps, so that every label is in the task's own spelling."""

import logging
from collections.abc import Sequence

from dakit.data.domain import Domain, unify_spellings
from dakit.data.labels import LabelMap, Spellings
from dakit.interfaces.task import Task
from dakit.recipe.schema import Data
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)


def check_maps(data: Data, sources: Sequence[Domain], target: Domain | None) -> None:
    """Refuse a key that matches no label. An unlabelled target's map may serve `evaluate` later."""
    written = [label for domain in sources for label in domain.written_labels if label]
    if written:
        LabelMap(data.source_labels, "data.source_labels").check_matches(written)
    if target and (written := list(filter(None, target.written_labels))):
        LabelMap(data.target_labels, "data.target_labels").check_matches(written)


def source_labels(domains: Sequence[Domain], data: Data) -> list[Domain]:
    return unify_spellings([domain.relabelled(LabelMap(data.source_labels)) for domain in domains])


def target_labels(domain: Domain, data: Data, task: Task, role: str = "target") -> Domain:
    """A target that has no map of its own takes the source's, if its labels need just that."""

    def mapped(names: LabelMap) -> Domain:
        relabelled = domain.relabelled(names)
        return relabelled.respelt(Spellings(task.classes)) if task.classes else relabelled

    def unknown(found: Domain) -> int:
        return sum(n for label, n in found.label_counts().items() if task.problem_with(label))

    found = mapped(LabelMap(getattr(data, f"{role}_labels")))
    if data.source_labels and not data.target_labels:
        like_source = mapped(LabelMap(data.source_labels))
        if unknown(like_source) < unknown(found):
            log.info("%s is labelled like the source, so data.source_labels applies.", domain.name)
            return like_source
    return found


def check_scorable(domain: Domain, task: Task) -> None:
    """Name the labels that the model can never predict. Of classes, they count as misses."""
    unknown = [(x, n) for x, n in domain.label_counts().items() if task.problem_with(x)]
    if not unknown:
        return
    if not task.has_classes:
        label = unknown[0][0]
        raise UserError(
            f"{domain.name}: the label {label[:40]!r} {task.problem_with(label)}. Correct it, or "
            "rename it with data.target_labels."
        )
    listed = ", ".join(f"{name[:30]!r} ({count:,} rows)" for name, count in unknown[:8])
    log.warning(
        "%s has labels that the source lacks: %s. They count as misses. The source has %s. Rename "
        "them in the file or, when training, with data.target_labels.",
        *(domain.name, listed, ", ".join(task.classes[:12])),
    )
