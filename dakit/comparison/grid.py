"""Plans an experiment's runs, and carries them out in parallel."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky import BrokenProcessPool

from dakit.comparison.experiment import Experiment, beside
from dakit.data.columns import Columns
from dakit.data.domain import Domain
from dakit.data.loading import load_domain
from dakit.evaluation.distance import domain_distances
from dakit.evaluation.job import Job
from dakit.interfaces.rows import Kind, Rows
from dakit.recipe.blocks import as_blocks
from dakit.recipe.resolve import locate
from dakit.recipe.schema import load_recipe, recipe_from
from dakit.registry.catalog import catalog
from dakit.training.folder import METRICS, RunFolder
from dakit.training.model import Model
from dakit.utils.digest import digest
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)

_DISTANCES = "distances.json"


@dataclass(frozen=True)
class Cell:
    """One run's place in the table."""

    row: str
    source: str
    target: str
    seed: int


@dataclass(frozen=True)
class Task:
    """A run as plain data, so that any process can carry it out."""

    folder: Path
    recipe: dict[str, Any]
    source: Domain
    target: Domain
    background: Sequence[Rows]
    columns: Columns
    distances: bool
    curve_points: int

    @property
    def finished(self) -> bool:
        measured = not self.distances or (self.folder / _DISTANCES).exists()
        return measured and RunFolder(self.folder).finished

    def job(self) -> Job:
        recipe = recipe_from(as_blocks(self.recipe, "recipe"), "recipe")
        return Job(recipe, [self.source], self.target, None, self.background, self.columns)

    def carry_out(self, plugin_files: Sequence[Path]) -> tuple[Path, str | None]:
        """Gives the folder and, if the run failed, why."""
        try:
            for file in plugin_files:
                catalog().add_file(file)
            folder = RunFolder(self.folder)
            if not folder.finished:
                shared = self.folder.parents[1] / "shared-stages"
                self.job().run(self.folder, True, curve_points=self.curve_points, shared=shared)
            if self.distances:
                found = domain_distances(
                    Model.load(self.folder), self.source.rows, self.target.rows
                )
                folder.write_json(_DISTANCES, found)
        except UserError as error:
            return self.folder, str(error)
        except Exception as error:
            return self.folder, f"{type(error).__name__}: {error}"
        return self.folder, None

    def scores(self) -> dict[str, Any]:
        folder = RunFolder(self.folder)
        metrics = folder.read_json(METRICS)
        distances = folder.read_json(_DISTANCES) if self.distances else {}
        return metrics["target"] | distances | {"collapsed": metrics["collapsed_to"] is not None}


def plan(experiment: Experiment, home: Path, out: Path, columns: Columns) -> dict[Cell, Task]:
    """Reads each domain once and checks every recipe, before anything is trained.

    A run's folder is named by what decides its scores, so experiments with one `out` share runs.
    """

    @cache
    def domain(name: str, kind: Kind | None = None) -> Domain:
        if kind and domain(name).rows.kind == kind:
            return domain(name)
        spec = experiment.domains[name]
        found = load_domain(beside(home, spec.data), columns, kind)
        if not any(found.labels):
            raise UserError(f"{spec.data} has no labels to compare by. Use --label-column.")
        if spec.score_on and not {"train", spec.score_on} <= set(found.splits):
            raise UserError(
                f"{spec.data} needs files named train and {spec.score_on}: see score_on."
            )
        return replace(found, scored_split=spec.score_on or found.scored_split)

    @cache
    def texts(data: str) -> Rows:
        return load_domain(data, columns, "documents").rows

    corpus = [beside(home, spec.data) for spec in experiment.domains.values()]
    shared: dict[str, Any] = {"data.corpus": corpus} if experiment.shared_corpus else {}
    distances = any(measure.startswith("distance") for measure in experiment.measures)
    tasks = {}
    for seed in range(experiment.seeds):
        for pair in experiment.source_target_pairs():
            source = domain(pair[0])
            target = domain(pair[1], source.rows.kind).sample(experiment.target_rows, 0)
            roles = zip(("data.source_labels", "data.target_labels"), pair, strict=True)
            maps = {key: experiment.domains[name].labels for key, name in roles}
            for row, variant in experiment.rows():
                overrides = shared | maps | variant.overrides | {"seed": seed}
                recipe = load_recipe(locate(variant.recipe, home), source.rows.kind, overrides)
                background = list(map(texts, recipe.data.corpus))
                hashes = Job(recipe, [source], target, None, background).hashes()
                key = digest(hashes, target.fingerprint, target.scored_split)[:12]
                name = "-".join([Path(variant.recipe).stem, *pair, str(seed), key])
                folder = out / "runs" / re.sub(r"[^\w.-]+", "_", name)[-120:]
                task = Task(
                    folder,
                    recipe.dump(),
                    source,
                    target,
                    background,
                    columns,
                    distances,
                    experiment.curve_points,
                )
                tasks[Cell(row, *pair, seed)] = task
    return tasks


def carry_out(tasks: Sequence[Task], jobs: int) -> Iterator[tuple[Path, str | None]]:
    """Yields each run's folder, with its failure if it had one, as the runs end."""
    pending, files = {task.folder: task for task in tasks}, catalog().files
    workers = min(effective_n_jobs(jobs), max(len(pending), 1))
    try:
        parallel = Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        for folder, failure in parallel(
            delayed(task.carry_out)(files) for task in [*pending.values()]
        ):
            del pending[folder]
            yield folder, failure
    except BrokenProcessPool:
        log.warning("A worker died. The other runs go on one at a time, to find out which fail.")
        for task in pending.values():
            try:
                yield from Parallel(2, max_nbytes=None)([delayed(task.carry_out)(files)])
            except BrokenProcessPool:
                yield task.folder, "its process died, perhaps for lack of memory"
