"""From a recipe's file and raw data to a job: finds the kind of data and the task, and says so."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dakit.data.columns import Columns
from dakit.data.domain import Domain, unify_spellings
from dakit.data.labels import LabelMap
from dakit.data.loading import detect_kind, load_domain
from dakit.data.raw import RawData
from dakit.evaluation.labelling import check_maps, source_labels
from dakit.interfaces.modality import Modality
from dakit.recipe.resolve import resolve, written_type
from dakit.recipe.schema import Data, Reading, Recipe, detect_task, load_recipe
from dakit.recipe.validation import validate
from dakit.runs.job import Job
from dakit.runs.outputs import table_digests
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecipeFile:
    """A recipe as the user named it, before the data has filled it in."""

    path: Path
    overrides: Mapping[str, Any] = field(default_factory=dict)
    has_classes: bool | None = None
    """Whether the task must have classes or must have none, if the caller knows."""

    def reading(self, source: RawData) -> Reading:
        """The keys that say how data is read."""
        own = {
            key: x for key, x in self.overrides.items() if key.split(".")[0] in Reading.model_fields
        }
        kind = written_type(resolve(self.path, None, own), "modality")
        block = resolve(self.path, kind or detect_kind(source.tables[0]), own)
        return validate(Reading, block.only(Reading.model_fields), str(self.path))

    def recipe(self, reading: Reading, sources: Sequence[Domain]) -> tuple[Recipe, str]:
        """The recipe for these sources, and a sentence on its task."""
        labels = [x for domain in source_labels(sources, reading.data) for x in domain.labels if x]
        task, reason = detect_task(labels, self.has_classes)
        recipe = load_recipe(self.path, reading.modality.entry.name, self.overrides, task)
        if self.has_classes not in (None, recipe.task.entry.load().has_classes):
            other = "DomainRegressor" if self.has_classes else "DomainAdapter"
            raise UserError(f"The task {recipe.task.name} needs dakit.{other}.")
        if recipe.task.entry.name != task:
            return recipe, f"Task: {recipe.task.name}, as given."
        return recipe, f"Task: {task}, since {reason}. task=NAME overrules this."


def fit_modality(reading: Reading, sources: Sequence[RawData]) -> Modality:
    modality = reading.modality.build()
    modality.fit([table for source in sources for table in source.tables])
    return modality


def plan_job(
    file: RecipeFile,
    sources: Sequence[RawData],
    target: RawData | None = None,
    validation: RawData | None = None,
    columns: Columns | None = None,
    labelled: Sequence[RawData] = (),
) -> Job:
    if labelled and target is None:
        raise UserError("Labelled target rows need a target. Give its unlabelled rows too.")
    columns = columns or Columns()
    given = [*sources, *filter(None, [target, validation]), *labelled]
    reading = file.reading(sources[0])
    present = [name for raw in given for name in raw.cells.columns]
    columns.check_found(present, reading.modality.entry.load().roles)
    modality = fit_modality(reading, sources)
    domains = [Domain.of(source, modality) for source in sources]
    unlabelled, held_out = (
        Domain.of(raw, modality) if raw else None for raw in (target, validation)
    )
    check_maps(reading.data, [*domains, *filter(None, [held_out])], unlabelled)
    _describe(modality, reading.data, domains, unlabelled, held_out)
    recipe, remark = file.recipe(reading, domains)
    log.info("%s", remark)
    background = [load_domain(data, columns, "documents").rows for data in recipe.data.corpus]
    digests = table_digests([path for raw in given for path in raw.paths])
    known = [Domain.of(raw, modality) for raw in labelled]
    return Job(recipe, domains, unlabelled, held_out, background, columns, digests, known)


def _describe(
    modality: Modality,
    data: Data,
    sources: Sequence[Domain],
    target: Domain | None,
    validation: Domain | None,
) -> None:
    """A Python caller sees no information by default, so there a rule that applied is a warning."""
    found = [("source", domain) for domain in source_labels(sources, data)]
    if validation is not None:
        found.append(("validation", source_labels([validation], data)[0]))
    if target is not None:
        found.append(
            ("target", unify_spellings([target.relabelled(LabelMap(data.target_labels))])[0])
        )
    for role, domain in found:
        level = logging.WARNING if domain.exact_labels and domain.remarks() else logging.INFO
        summary = domain.summary("target" if role == "target" else "source")
        log.log(level, "%s %s", role.capitalize(), summary)
    for decision in modality.decisions():
        log.info("%s", decision)
