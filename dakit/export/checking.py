"""Compares an exported folder with the model that it came from."""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from dakit.interfaces.modality import Table
from dakit.interfaces.rows import Rows
from dakit.interfaces.task import Task
from dakit.training.model import Model
from dakit.utils.errors import UserError

_ROUNDING, _CLOSE = 2e-3, 0.05
# Rounding can take a row across a step, such as a tree's threshold.
_MOST_PAST_A_STEP = 0.002

# In a process of its own, where any import of what a server would lack fails.
_SERVER = """
import pickle, sys
sys.modules.update(dict.fromkeys(["dakit", "dakit_plugins", "torch", "transformers"]))
sys.path.insert(0, sys.argv[1])
import runtime
model = runtime.Model(int(sys.argv[2]))
found = [model.outputs(*each) for each in pickle.load(sys.stdin.buffer)]
pickle.dump([(each, model._columns(each)) for each in found], sys.stdout.buffer)
"""


@dataclass(frozen=True)
class Sample:
    """Some usable rows, as the export's script and as the model receive them."""

    name: str
    tables: Sequence[tuple[Any, Path]]
    rows: Sequence[Rows]
    expected: NDArray[Any]

    @classmethod
    def of(cls, name: str, tables: Sequence[Table], model: Model) -> Self:
        given, rows = [], []
        for table in tables:
            reading = model.modality.read([table])
            usable = np.delete(np.arange(len(table)), list(reading.problems))
            if len(usable):
                given.append((_plain(table, usable), table.folder.absolute()))
                rows.append(reading.rows)
        if not rows:
            raise UserError(f"{name} has no row that can be predicted, so it checks nothing.")
        return cls(name, given, rows, np.concatenate([model.outputs(each) for each in rows]))


def _plain(table: Table, rows: NDArray[np.int64]) -> Any:
    if table.matrix is None:
        columns = {str(name): cells.tolist() for name, cells in table.cells.iloc[rows].items()}
        return columns | {role: columns[str(table.find(role))] for role in _named_roles(table)}
    values, names = table.matrix.values, table.matrix.names
    if not isinstance(values, np.ndarray):
        return values.tocsr()[rows]
    return dict(zip(names, values[rows].T, strict=True)) if names else values[rows]


def _named_roles(table: Table) -> list[str]:
    named = [role for role, names in table.aliases.items() if names]
    return [role for role in named if table.find(role) is not None]


@dataclass(frozen=True)
class Agreement:
    """How close an export's outputs are to the model's."""

    name: str
    differences: NDArray[Any]
    """Each row's largest: in probability or, for numbers, as a share of the labels' spread."""
    same_class: NDArray[np.bool_] | None

    @classmethod
    def of(cls, name: str, expected: NDArray[Any], found: NDArray[Any], task: Task) -> Self:
        if found.shape != expected.shape:
            raise UserError(f"For {name} the export gives {found.shape}, not {expected.shape}.")
        differences = abs(found - expected).max(1)
        if task.has_classes:
            return cls(name, differences, found.argmax(1) == expected.argmax(1))
        # What one standard deviation of a head's output becomes.
        ends = task.combine(torch.arange(2.0).expand(task.width, 2).T[None], lambda x: x)
        return cls(name, differences / float((ends[1] - ends[0]).abs().max()), None)

    @property
    def within_rounding(self) -> bool:
        beyond = np.mean(self.differences > _ROUNDING)
        return bool(beyond <= _MOST_PAST_A_STEP and self.differences.max() < _CLOSE)

    @property
    def close_on_average(self) -> bool:
        return bool(self.differences.mean() < _CLOSE)

    def __str__(self) -> str:
        rows, largest = f"{len(self.differences):,} {self.name}", f"{self.differences.max():.1g}"
        if self.same_class is None:
            return f"{rows}: predictions differ by at most {largest} of the labels' spread"
        same = f"{self.same_class.sum():,} keep their class"
        return f"{rows}: {same}; probabilities differ by at most {largest}"


def compare(folder: Path, samples: Sequence[Sample], task: Task) -> list[Agreement]:
    """Runs the folder's own code, from raw cells to the columns of a prediction."""
    command = [sys.executable, "-B", "-c", _SERVER, str(folder), str(torch.get_num_threads())]
    tables = pickle.dumps([table for sample in samples for table in sample.tables])
    done = subprocess.run(command, input=tables, capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:400]
        raise UserError(f"The export fails where `predict` does not, so it is not kept: {cause}")
    results, agreements = iter(pickle.loads(done.stdout)), []
    for sample in samples:
        own = [next(results) for _ in sample.tables]
        for outputs, columns in own:
            _check_columns(columns, task.columns(outputs))
        found = np.concatenate([outputs for outputs, _ in own])
        agreements.append(Agreement.of(sample.name, sample.expected, found, task))
    return agreements


def _check_columns(found: dict[str, Any], expected: dict[str, Any]) -> None:
    for name, column in expected.items():
        if not np.array_equal(found.get(name, ()), column):
            raise UserError(f"The export's column {name} is not the task's, so it is not kept.")
