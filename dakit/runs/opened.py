"""A run folder as a command opens it, and new data read the way that the run reads it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from dakit.assessment.labelled import LabelledRows, read_input
from dakit.data.columns import Columns
from dakit.data.domain import Domain
from dakit.data.raw import RawData
from dakit.runs.folder import MANIFEST, RunFolder
from dakit.runs.run import Run, read_records
from dakit.runs.saving import load_model, read_domain
from dakit.training.model import Model
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    raw: RawData
    domain: Domain
    labelled: LabelledRows | None
    paths: Sequence[Path]
    """Those of all the files that were read."""


@dataclass(frozen=True)
class OpenedRun:
    folder: RunFolder
    model: Model
    given: Columns
    columns: Columns
    """The names that were given now, and then those given at training time."""
    file_digests: Sequence[str]

    @classmethod
    def of(cls, path: Path, given: Columns, device: str = "auto") -> Self:
        model, folder = load_model(path, device), RunFolder(path)
        with folder.reading(MANIFEST):
            manifest = folder.manifest()
            columns, digests = given + Columns(**manifest["columns"]), manifest.get("file_digests")
        return cls(folder, model, given, columns, digests or ())

    @cached_property
    def records(self) -> dict[str, bytes]:
        return read_records(self.folder)

    @cached_property
    def run(self) -> Run:
        return Run.of(self.model, self.records, self.folder.path)

    def read(self, data: str, labelled: Sequence[str] = (), format: str | None = None) -> Inputs:
        raw, *others = (read_input(each, self.columns, format) for each in (data, *labelled))
        present = [name for each in (raw, *others) for name in each.cells.columns]
        self.given.check_found(present, self.model.modality.roles)
        domain, *domains = (read_domain(self.model, each) for each in (raw, *others))
        log.info("%s", domain.summary("target"))
        rows = LabelledRows.of(domains, self.model.architecture.data, self.model.task)
        return Inputs(raw, domain, rows, [path for x in (raw, *others) for path in x.paths])

    def check_new_folder(self, out: Path) -> None:
        if out.resolve().is_relative_to(self.folder.path.resolve()):
            raise UserError(f"{self.folder.path} is never changed. Use an --out outside it.")
        RunFolder(out).check_usable(resume=False)
