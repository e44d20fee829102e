"""A recipe with the data to fit it on, and the digests that tell one such job from another."""

import logging
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from dakit.data.columns import Columns
from dakit.data.domain import Domain
from dakit.data.splits import Budget, Source
from dakit.evaluation.labelling import source_labels, target_labels
from dakit.interfaces.modality import Modality
from dakit.interfaces.rows import Rows
from dakit.interfaces.task import Task
from dakit.recipe.schema import Data, Recipe
from dakit.registry.code import package_digest
from dakit.runs.folder import FORMAT
from dakit.utils.digest import digest
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """The domains' labels are as they were read: the recipe's maps have not been applied."""

    recipe: Recipe
    sources: Sequence[Domain]
    target: Domain | None = None
    validation: Domain | None = None
    background: Sequence[Rows] = ()
    """The texts that `data.corpus` names."""
    columns: Columns = field(default_factory=Columns)
    file_digests: Sequence[str] = ()
    """Those of the data's files, so that no later command writes over one."""
    labelled: Sequence[Domain] = ()
    """The target rows that were given with `--labelled`."""

    def modality(self) -> Modality:
        """As it was fitted on the sources."""
        modality = self.recipe.modality.build()
        modality.load_state(self.sources[0].modality_state)
        return modality

    def split_source(self) -> Source:
        data, given = self.recipe.data, [] if self.validation is None else [self.validation]
        domains = source_labels([*self.sources, *given], data)
        budget = Budget(
            self.recipe.seed, data.validation_share, data.max_rows, data.max_validation_rows
        )
        validation = domains.pop() if given else None
        return Source.of(domains, validation, self.recipe.task.build(), budget)

    def split_target(self, task: Task) -> tuple[Domain, Domain] | None:
        data, seed = self.recipe.data, self.recipe.seed
        return None if self.target is None else split_target(self.target, data, seed, task)

    @cached_property
    def inputs(self) -> dict[str, str]:
        """The revision or digest of each model and file that the components read."""
        return {
            k: v for spec in self.recipe.components() for k, v in spec.build().identity().items()
        }

    def hashes(self) -> dict[str, str | None]:
        """All that decides the weights or the scores, under the words that say what changed."""
        ignored = dict.fromkeys(("description", "device", "callbacks"))
        return {
            "recipe": digest(self.recipe.dump() | ignored),
            "source": "+".join(source.fingerprint for source in self.sources),
            "target": digest(self.target.fingerprint, self.target.scored_split)
            if self.target
            else None,
            "validation": self.validation.fingerprint if self.validation else None,
            "set of labelled rows": "+".join(each.fingerprint for each in self.labelled) or None,
            "corpus": digest([rows.fingerprint for rows in self.background]),
            "model or vector file": digest(self.inputs),
            "version of dakit or of a plugin": digest(code_digests(self.recipe)),
        }

    def manifest(self, hashes: bool = True) -> dict[str, Any]:
        """The content of `run.json`. Only a run that can be resumed needs the hashes."""
        plugins = {spec.entry.plugin for spec in self.recipe.components()}
        given: dict[str, Sequence[Domain | None]] = {
            "source": self.sources,
            "target": [self.target],
            "validation": [self.validation],
            "labelled": self.labelled,
        }
        return {
            "format": FORMAT,
            "versions": versions() | dict(sorted({(p.package, p.version) for p in plugins})),
            "inputs": self.inputs,
            "data": {
                role: " + ".join(Path(d.name).name for d in domains if d)
                for role, domains in given.items()
                if any(domains)
            },
            "columns": asdict(self.columns),
            "file_digests": list(self.file_digests),
            "hashes": self.hashes() if hashes else {},
        }


def split_target(domain: Domain, data: Data, seed: int, task: Task) -> tuple[Domain, Domain]:
    """The rows to adapt on, and the rows to score."""
    if not domain:
        raise UserError(f"The target has no usable row. {domain.summary()}.")
    target = target_labels(domain, data, task)
    pool = target.adaptable().sample(data.max_rows, seed)
    adapted = pool.sample(data.max_adapted_rows, seed)
    return adapted, target.split(target.scored_split) if target.scored_split else pool


def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "torch": torch.__version__}
    return found | {x: version(x) for x in ("dakit-toolkit", "scikit-learn", "transformers")}


def code_digests(recipe: Recipe) -> list[tuple[str, str]]:
    """The version and source digest of the core, and of each plugin that a recipe uses."""
    plugins = {(spec.entry.plugin.version, spec.entry.code_digest) for spec in recipe.components()}
    return [(torch.__version__, package_digest("dakit")), *sorted(plugins)]
