"""Plans an experiment's runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from dakit.comparison.experiment import Experiment, Variant, beside
from dakit.comparison.thinning import in_proportion, skewed
from dakit.data.columns import Columns
from dakit.data.domain import Domain
from dakit.data.loading import load_domain, read_raw
from dakit.data.raw import RawData
from dakit.evaluation.distance import domain_distances
from dakit.evaluation.labelling import check_maps, source_labels, target_labels
from dakit.interfaces.modality import Modality
from dakit.interfaces.rows import Rows
from dakit.recipe.blocks import as_blocks
from dakit.recipe.resolve import locate
from dakit.recipe.schema import Reading, recipe_from
from dakit.registry.catalog import catalog
from dakit.runs.folder import DISTANCES, METRICS, RunFolder
from dakit.runs.job import Job
from dakit.runs.planning import RecipeFile, fit_modality
from dakit.runs.recording import run_job
from dakit.runs.saving import load_model
from dakit.utils.digest import digest
from dakit.utils.errors import UserError


@dataclass(frozen=True)
class Cell:
    """One run's place in the table."""

    row: str
    source: str
    target: str
    seed: int


@dataclass(frozen=True)
class PlannedRun:
    """A run as plain data, so that any process can do it."""

    folder: Path
    recipe: dict[str, Any]
    source: Domain
    target: Domain
    background: Sequence[Rows]
    columns: Columns
    distances: Sequence[str]
    """What to measure the domains' distance on: the features, or token streams."""
    curve_points: int

    @property
    def finished(self) -> bool:
        folder = RunFolder(self.folder)
        if not folder.finished or not self.distances:
            return folder.finished
        return folder.file(DISTANCES).exists() and folder.read_json(DISTANCES).get("of") == [
            *self.distances
        ]

    def on(self, device: str) -> Self:
        """The run on this device, unless its recipe names one."""
        chosen = device if self.recipe["device"] == "auto" else self.recipe["device"]
        return replace(self, recipe=self.recipe | {"device": chosen})

    def job(self) -> Job:
        recipe = recipe_from(as_blocks(self.recipe, "recipe"), "recipe")
        return Job(recipe, [self.source], self.target, None, self.background, self.columns)

    def run(self, plugin_files: Sequence[Path]) -> tuple[Path, str | None]:
        """Gives the folder and, if the run failed, why."""
        try:
            for file in plugin_files:
                catalog().add_file(file)
            folder = RunFolder(self.folder)
            if not folder.finished:
                shared = self.folder.parents[1] / "shared-stages"
                run_job(self.job(), self.folder, True, None, self.curve_points, shared)
            if self.distances:
                model = load_model(self.folder, self.recipe["device"])
                found = domain_distances(model, self.source.rows, self.target.rows, self.distances)
                folder.write_json(DISTANCES, {"of": self.distances, "distances": found})
        except UserError as error:
            return self.folder, str(error)
        except Exception as error:
            return self.folder, f"{type(error).__name__}: {error}"
        return self.folder, None

    def scores(self) -> dict[str, Any]:
        folder = RunFolder(self.folder)
        metrics = folder.read_json(METRICS)
        distances = folder.read_json(DISTANCES)["distances"] if self.distances else {}
        return metrics["target"] | distances | {"collapsed": metrics["collapsed_to"] is not None}


def plan(
    experiment: Experiment, home: Path, out: Path, columns: Columns, format: str | None = None
) -> dict[Cell, PlannedRun]:
    """Reads each domain once and checks every recipe, before anything is trained.

    A run's folder is named by what decides its scores, so experiments with one `out` share runs.
    """
    planner = _Planner(experiment, home, out, columns, format)
    runs = {
        Cell(row, *pair, seed): planner.run(variant, pair, seed)
        for seed in range(experiment.seeds)
        for pair in experiment.source_target_pairs()
        for row, variant in experiment.rows()
    }
    present = [name for run in runs.values() for d in (run.source, run.target) for name in d.table]
    columns.check_found(dict.fromkeys(present), planner.roles)
    return runs


class _Planner:
    def __init__(
        self, experiment: Experiment, home: Path, out: Path, columns: Columns, format: str | None
    ) -> None:
        self.experiment, self.home, self.out = experiment, home, out
        self.columns, self.format = columns, format
        self.roles: set[str] = set()
        self.raw, self.texts = cache(self._raw), cache(self._texts)
        self._modalities: dict[tuple[str, str], Modality] = {}
        self._domains: dict[str, Domain] = {}

    def run(self, variant: Variant, pair: tuple[str, str], seed: int) -> PlannedRun:
        experiment = self.experiment
        roles = zip(("data.source_labels", "data.target_labels"), pair, strict=True)
        overrides: dict[str, Any] = {key: experiment.domains[name].labels for key, name in roles}
        if experiment.shared_corpus:
            overrides["data.corpus"] = [
                beside(self.home, d.data) for d in experiment.domains.values()
            ]
        file = RecipeFile(
            locate(variant.recipe, self.home), overrides | variant.overrides | {"seed": seed}
        )
        reading = file.reading(self.raw(pair[0]))
        source, target = (self._domain(name, pair[0], reading) for name in pair)
        check_maps(reading.data, [source], target)
        recipe, _ = file.recipe(reading, [source])
        source = source.sample(experiment.domains[pair[0]].rows, 0)
        target = target.sample(experiment.domains[pair[1]].rows, 0).sample(
            experiment.target_rows, 0
        )
        target = self._thinned(Job(recipe, [source]), target, seed)
        background = list(map(self.texts, recipe.data.corpus))
        key = digest(Job(recipe, [source], target, None, background).hashes())[:12]
        name = "-".join([Path(variant.recipe).stem, *pair, str(seed), key])
        return PlannedRun(
            self.out / "runs" / re.sub(r"[^\w.-]+", "_", name)[-120:],
            recipe.dump(),
            source,
            target,
            background,
            self.columns,
            experiment.distances,
            experiment.curve_points,
        )

    def _thinned(self, job: Job, target: Domain, seed: int) -> Domain:
        """By the classes that training sees: after the label maps, and in the source's spelling."""
        wanted, least = self.experiment.target_shares, self.experiment.skewed
        if not wanted and not least:
            return target
        counts = source_labels(job.sources, job.recipe.data)[0].label_counts()
        target = target_labels(target, job.recipe.data, job.split_source().task)
        if wanted == "source":
            target = in_proportion(target, counts, seed)
        elif wanted == "equal":
            target = in_proportion(target, dict.fromkeys(target.label_counts(), 1), seed)
        return skewed(target, least, seed) if least else target

    def _raw(self, name: str) -> RawData:
        spec = self.experiment.domains[name]
        raw = read_raw(beside(self.home, spec.data), self.columns, self.format)
        if not any(raw.labels):
            raise UserError(f"{spec.data} has no labels to compare by. Use --label-column.")
        if spec.score_on and not {"train", spec.score_on} <= set(raw.splits):
            raise UserError(
                f"{spec.data} needs files named train and {spec.score_on}: see score_on."
            )
        return replace(raw, scored_split=spec.score_on or raw.scored_split)

    def _texts(self, data: str) -> Rows:
        return load_domain(data, self.columns, "documents").rows

    def _domain(self, name: str, source: str, reading: Reading) -> Domain:
        """A domain as the modality that was fitted on `source` reads it."""
        fitted = source, digest(reading.modality.dump())
        if fitted not in self._modalities:
            self._modalities[fitted] = fit_modality(reading, [self.raw(source)])
        modality = self._modalities[fitted]
        self.roles.update(modality.roles)
        if (key := digest(name, modality.spec, modality.state())) not in self._domains:
            self._domains[key] = Domain.of(self.raw(name), modality)
        return self._domains[key]
