"""Gathers an experiment's runs, and writes its tables."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from dakit.comparison.experiment import Experiment
from dakit.comparison.formats import to_latex, to_markdown
from dakit.comparison.grid import Cell, Task
from dakit.comparison.summary import Table, notes, summarise
from dakit.evaluation.predictions import write_csv
from dakit.interfaces.files import write_text


@dataclass(frozen=True)
class Results:
    title: str
    runs: pd.DataFrame
    tables: list[Table]
    notes: list[str]

    @classmethod
    def gather(
        cls, experiment: Experiment, tasks: Mapping[Cell, Task], failures: Mapping[Path, str]
    ) -> Self:
        lines = []
        for cell, task in tasks.items():
            failure = failures.get(task.folder)
            scores = {} if failure else task.scores()
            lines.append(asdict(cell) | scores | {"failure": failure, "run": task.folder.name})
        runs = pd.DataFrame(lines)
        paired = runs.assign(pair=runs["source"] + ":" + runs["target"])
        title = experiment.description or "Comparison"
        return cls(title, runs, summarise(experiment, paired), notes(experiment, paired))

    def write(self, folder: Path, name: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_csv(self.runs, folder / f"{name}.csv")
        write_text(folder / f"{name}.md", to_markdown(self.title, self.tables, self.notes))
        write_text(folder / f"{name}.tex", to_latex(self.title, self.tables, self.notes))
