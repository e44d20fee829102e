"""One run from start to end: prepare, train, save, and only then score the target."""

import logging
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import torch

from dakit.data.columns import Columns
from dakit.data.domain import Domain
from dakit.data.loading import load_domain
from dakit.data.splits import Source
from dakit.evaluation.metrics import unknown_labels
from dakit.evaluation.outcome import Evaluation
from dakit.interfaces import processes
from dakit.interfaces.network import Preprocessor
from dakit.interfaces.rows import Rows
from dakit.interfaces.step import TrainingData
from dakit.recipe.schema import Recipe
from dakit.training.duration import estimate, in_words
from dakit.training.folder import METRICS, RunFolder
from dakit.training.model import Model
from dakit.training.preparation import prepare
from dakit.training.trainer import Listener, Trainer
from dakit.utils.digest import digest
from dakit.utils.errors import UserError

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
        return Source.of(
            sources, validation, self.recipe.seed, data.max_rows, data.max_validation_rows
        )

    def split_target(self) -> tuple[Domain, Domain] | None:
        """The rows to adapt on, and the rows to score."""
        if self.target is None:
            return None
        if not self.target:
            raise UserError(f"The target has no usable row. {self.target.summary()}.")
        target = self.target.relabelled(self.recipe.data.target_labels)
        pool = target.adaptable().sample(self.recipe.data.max_rows, self.recipe.seed)
        adapted = pool.sample(self.recipe.data.max_adapted_rows, self.recipe.seed)
        return adapted, target.split(target.scored_split) if target.scored_split else pool

    def run(
        self,
        out: Path,
        resume: bool = False,
        listener: Listener | None = None,
        curve_points: int = 0,
        shared: Path | None = None,
    ) -> dict[str, Any]:
        """Gives the run's metrics. With a `listener`, someone waits, and is told for how long."""
        folder = RunFolder(out)
        folder.check_usable(resume)
        with torch.random.fork_rng():
            source, scored, preprocessor, data = self._prepare()
            if listener and not folder.finished and processes.count() == 1:
                expected = estimate(Trainer(self.recipe, preprocessor, data), len(scored or ()))
                log.info("On this machine the whole run takes %s.", in_words(expected.total))
                listener = expected.informing(listener)
            trainer = Trainer(self.recipe, preprocessor, data)
            parts = (source.training.rows.kind, source.classes, preprocessor, trainer.predictor)
            with folder.claim(self._manifest(), resume):
                if self._start(finished=folder.finished):
                    with processes.alone():
                        live = Model(self.recipe, *parts, trainer.networks)
                        evaluation = Evaluation(folder, source, scored, live)
                    listeners = [*filter(None, [listener]), *evaluation.listeners(curve_points)]
                    model = Model(self.recipe, *parts, trainer.train(folder, listeners, shared))
                    with processes.alone():
                        model.save(folder, data.source.part(slice(1)))
                        metrics = evaluation.finish(model) | {"stages": trainer.outcomes}
                    folder.write_json(METRICS, metrics)
        return folder.read_json(METRICS)

    def assist(self) -> None:
        """The part in `run` of each process but the first. It leaves no file."""
        *_, preprocessor, data = self._prepare()
        trainer = Trainer(self.recipe, preprocessor, data)
        if self._start():
            with TemporaryDirectory() as scratch:
                trainer.train(RunFolder(Path(scratch)))

    def _prepare(self) -> tuple[Source, Domain | None, Preprocessor, TrainingData]:
        """The second is the target's rows to score."""
        source = self.split_source()
        adapted, scored = self.split_target() or (None, None)
        if scored:
            _warn_about(scored, source)
        rows, predicted = adapted.rows if adapted else None, [scored.rows] if scored else []
        return source, scored, *prepare(self.recipe, source, rows, predicted, self.background)

    def _start(self, finished: bool = False) -> bool:
        """Whether there is training left, once the processes are known to have the same job."""
        if processes.count() > 1:
            finished, hashes = processes.from_first(lambda: (finished, self.hashes()))
            for what in (what for what, own in self.hashes().items() if own != hashes[what]):
                raise UserError(f"This process has another {what} than the first. Make them alike.")
        return not finished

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
