"""One run from start to end: prepare, train, save, and only then score the target."""

import logging
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import torch

from dakit.data.columns import Columns
from dakit.data.domain import Domain
from dakit.data.loading import load_domain
from dakit.data.splits import Source
from dakit.evaluation.metrics import unknown_labels
from dakit.evaluation.outcome import Evaluation
from dakit.interfaces.digest import digest
from dakit.interfaces.errors import UserError
from dakit.interfaces.rows import Rows
from dakit.recipe.schema import Recipe
from dakit.training.folder import METRICS, RunFolder
from dakit.training.model import Model
from dakit.training.preparation import prepare
from dakit.training.trainer import Listener, Trainer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    sources: Sequence[Domain]
    target: Domain | None = None
    validation: Domain | None = None
    background: Sequence[Rows] = ()
    """The texts that `data.corpus` names."""
    columns: Columns = field(default_factory=Columns)

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        sources: Sequence[Domain],
        target: Domain | None,
        validation: Domain | None = None,
        columns: Columns | None = None,
    ) -> Self:
        """Also reads the recipe's corpus."""
        background = [load_domain(data, columns, "documents").rows for data in recipe.data.corpus]
        return cls(recipe, sources, target, validation, background, columns or Columns())

    def hashes(self) -> dict[str, str | None]:
        """What decides the weights. Target labels are no part of it."""
        return {
            "recipe": digest(self.recipe.dump() | {"description": None, "device": None}),
            "source": "+".join(source.fingerprint for source in self.sources),
            "target": self.target.rows.fingerprint if self.target else None,
            "validation": self.validation.fingerprint if self.validation else None,
            "corpus": digest([rows.fingerprint for rows in self.background]),
        }

    def split_source(self) -> Source:
        data = self.recipe.data
        validation = self.validation
        if validation is not None:
            validation = validation.relabelled(data.source_labels)
        sources = [source.relabelled(data.source_labels) for source in self.sources]
        return Source.of(sources, validation, self.recipe.seed, data.max_rows)

    def split_target(self) -> tuple[Domain, Domain] | None:
        """The rows to adapt on, and the rows to score."""
        if self.target is None:
            return None
        if not self.target:
            raise UserError(f"The target has no usable row. {self.target.summary()}.")
        target = self.target.relabelled(self.recipe.data.target_labels)
        pool = target.split("train") if target.scored_split else target
        adapted = pool.sample(self.recipe.data.max_rows, self.recipe.seed)
        return adapted, target.split(target.scored_split) if target.scored_split else adapted

    def run(
        self,
        out: Path,
        resume: bool = False,
        listener: Listener | None = None,
        curve_points: int = 0,
    ) -> dict[str, Any]:
        """Gives the run's metrics."""
        folder = RunFolder(out)
        folder.check_usable(resume)
        source = self.split_source()
        adapted, scored = self.split_target() or (None, None)
        if scored:
            _warn_about(scored, source)
        with torch.random.fork_rng():
            rows, predicted = adapted.rows if adapted else None, [scored.rows] if scored else []
            preprocessor, data = prepare(self.recipe, source, rows, predicted, self.background)
            trainer = Trainer(self.recipe, preprocessor, data)
            parts = (source.training.rows.kind, source.classes, preprocessor, trainer.predictor)
            with folder.claim(self._manifest(), resume):
                if not folder.finished:
                    live = Model(self.recipe, *parts, trainer.networks)
                    evaluation = Evaluation(folder, source, scored, live)
                    listeners = [*filter(None, [listener]), *evaluation.listeners(curve_points)]
                    model = Model(self.recipe, *parts, trainer.train(folder, listeners))
                    model.save(folder, data.source.part(slice(1)))
                    metrics = evaluation.finish(model) | {"stages": trainer.outcomes}
                    folder.write_json(METRICS, metrics)
        return folder.read_json(METRICS)

    def _manifest(self) -> dict[str, Any]:
        plugins = {part.entry.plugin for part in self.recipe.parts()}
        versions = {"python": platform.python_version(), "torch": torch.__version__}
        versions["dakit-toolkit"] = version("dakit-toolkit")
        given: dict[str, Sequence[Domain | None]] = {
            "source": self.sources,
            "target": [self.target],
            "validation": [self.validation],
        }
        return {
            "versions": versions | dict(sorted({(p.package, p.version) for p in plugins})),
            "data": {
                role: " + ".join(Path(d.name).name for d in domains if d)
                for role, domains in given.items()
                if any(domains)
            },
            "columns": asdict(self.columns),
            "hashes": self.hashes(),
        }


def _warn_about(target: Domain, source: Source) -> None:
    if message := unknown_labels(target, source.classes):
        log.warning("%s", message)
    seen = set(source.training.rows.contents())
    if shared := sum(content in seen for content in target.rows.contents()):
        log.warning("%d target rows are in the source too, which flatters their score.", shared)
