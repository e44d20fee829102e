"""Gathers an experiment's runs, and writes its tables."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from dakit.comparison.experiment import Experiment
from dakit.comparison.formats import to_latex, to_markdown
from dakit.comparison.grid import Cell, PlannedRun
from dakit.comparison.picking import selector_scores
from dakit.comparison.summary import Table, notes, summarise
from dakit.evaluation.predictions import write_csv
from dakit.runs.folder import CURVE, MANIFEST, RunFolder
from dakit.utils.errors import UserError
from dakit.utils.files import write_text


def check_results_files(folder: Path, name: str) -> None:
    """Refuse a folder in which the tables would replace anything but an earlier comparison's."""
    if (folder / MANIFEST).exists():
        raise UserError(f"{folder} is a run folder. Choose another --out.")
    taken = [
        path for ending in ("csv", "md", "tex") if (path := folder / f"{name}.{ending}").exists()
    ]
    if taken and not (folder / f"{name}.report.json").exists():
        raise UserError(
            f"{taken[0]} is not a comparison's, so it is not replaced. Choose another --out."
        )


@dataclass(frozen=True)
class Results:
    title: str
    runs: pd.DataFrame
    tables: list[Table]
    notes: list[str]
    for_report: dict[str, Any]

    @classmethod
    def gather(
        cls, experiment: Experiment, tasks: Mapping[Cell, PlannedRun], failures: Mapping[Path, str]
    ) -> Self:
        lines, curves = [], []
        finished = {cell: task for cell, task in tasks.items() if task.folder not in failures}
        selected = selector_scores(experiment.selectors, finished)
        for cell, task in tasks.items():
            failure = failures.get(task.folder)
            scores = {} if failure else task.scores() | selected.get(cell, {})
            lines.append(asdict(cell) | scores | {"failure": failure, "run": task.folder.name})
            if not failure and (task.folder / CURVE).exists():
                place = {"row": cell.row, "pair": f"{cell.source} → {cell.target}"}
                curves.append(place | {"scores": RunFolder(task.folder).read_json(CURVE)})
        runs = pd.DataFrame(lines)
        paired = runs.assign(pair=runs["source"] + ":" + runs["target"])
        title = experiment.description or "Comparison"
        extras = {
            "baseline": experiment.baseline,
            "settings": experiment.settings(),
            "curves": curves,
        }
        return cls(title, runs, summarise(experiment, paired), notes(experiment, paired), extras)

    def write(self, folder: Path, name: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        shown = {"title": self.title, "notes": self.notes, "tables": list(map(asdict, self.tables))}
        write_text(folder / f"{name}.report.json", json.dumps(shown | self.for_report))
        write_csv(self.runs, folder / f"{name}.csv")
        write_text(folder / f"{name}.md", to_markdown(self.title, self.tables, self.notes))
        write_text(folder / f"{name}.tex", to_latex(self.title, self.tables, self.notes))
