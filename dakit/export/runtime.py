"""Runs an exported folder. It is copied there, with the scripts of the model's parts."""

import csv
import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from dakit.utils.errors import UserError
from dakit.utils.spreadsheet import column_key

GRAPH, SETTINGS = "model.onnx", "export.json"


def open_session(path: Path, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    # This fused kernel takes longer than the steps that it replaces.
    slow = ["SkipLayerNormFusion"]
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(path, options, providers, disabled_optimizers=slow)


class Model:
    """The model in this file's folder. By default it uses a thread for each core."""

    def __init__(self, threads: int = 0) -> None:
        folder = Path(__file__).parent
        self.settings = json.loads((folder / SETTINGS).read_bytes())
        self.session = open_session(folder / GRAPH, threads)
        self._read, self._batches, self._columns = (
            _script(self.settings[part], folder) for part in ("modality", "encoder", "task")
        )

    def predict(self, table: Any, folder: str | Path = ".") -> dict[str, Any]:
        """The columns that `dakit predict` adds, by name. The first is `prediction`.

        `table` is a data frame, a dict of columns, a matrix, or a list of texts or of images'
        paths, which start from `folder`. A row that cannot be predicted raises a ValueError.
        """
        return self._columns(self.outputs(table, folder))

    def outputs(self, table: Any, folder: str | Path = ".") -> Any:
        """[rows, width]: the probability of each label, or the predicted number."""
        numbers, outputs = [np.empty(0, int)], [np.empty((0, self.settings["width"]))]
        for rows, inputs in self._batches(self._read(self._named(table), Path(folder))):
            numbers.append(rows)
            outputs.append(self.session.run(None, inputs)[0])
        return np.concatenate(outputs)[np.concatenate(numbers).argsort()]

    def _named(self, table: Any) -> Any:
        """A matrix, or lists of cells in which the column of each role has the role's name."""
        roles = self.settings["roles"]
        if not hasattr(table, "items"):
            if not roles:
                return table
            if isinstance(table, str):
                raise UserError("Give a list of rows, not one string.")
            table = {next(iter(roles)): table}
        if any(isinstance(cells, str) for _, cells in table.items()):
            raise UserError("Give each column as a list of cells, not one string.")
        columns = {str(name): list(cells) for name, cells in table.items()}
        if len(set(map(len, columns.values()))) > 1:
            raise UserError("The columns differ in length.")
        return columns | {role: _column(columns, names) for role, names in roles.items()}


def _column(columns: Mapping[str, Any], names: list[str]) -> Any:
    alike = {column_key(name): name for name in columns}
    for name in names:
        if column_key(name) in alike:
            return columns[name if name in columns else alike[column_key(name)]]
    raise UserError(f"There is no column called {' or '.join(names)}.")


def _script(entry: Mapping[str, Any], folder: Path) -> Callable[..., Any]:
    texts = {Path(name).stem: (folder / name).read_text("utf-8") for name in entry["files"]}
    return partial(globals()[entry["function"]], **entry["settings"], **texts)


def read_file(path: Path) -> Any:
    """A .npy matrix, or the columns of a UTF-8 table with commas, semicolons or tabs."""
    if path.suffix == ".npy":
        return np.load(path)
    csv.field_size_limit(2**31 - 1)
    with path.open(encoding="utf-8-sig", newline="") as file:
        delimiter = max(",;\t", key=file.readline().count)
        file.seek(0)
        header, *lines = [*csv.reader(file, delimiter=delimiter)] or [[]]
    # In a table of one column, a blank line is a row.
    lines = [line or [""] for line in lines if line or len(header) == 1]
    if len(set(header)) < len(header):
        raise UserError(f"{path}: several columns have the same name. Rename one.")
    for number, line in enumerate(lines, 1):
        if len(line) != len(header):
            raise UserError(f"{path}: row {number} has {len(line)} cells, not {len(header)}.")
    return {name: [line[place] for line in lines] for place, name in enumerate(header)}
