"""Compares a run's exports with `dakit predict`: classes, rows a second, and the first prediction.

    python benchmarks/export.py RUN FILE.csv [--rounds 3]

All use one thread and take turns, and times are CPU time. `whole` is a process from file to file;
`warm` leaves out starting and loading. `first` is a whole process for the file's first row.
"""

import argparse
import os
import resource
import runpy
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import torch
from timing import in_turns, show

from dakit.data.columns import Columns
from dakit.data.loading import read_raw
from dakit.export.exporting import export_model
from dakit.runs.saving import load_model, read_domain

PREDICT = "dakit predict"
# The example script, with its model on one thread.
SERVE = """
import functools, sys
sys.path.insert(0, sys.argv[1])
import predict
predict.Model = functools.partial(predict.Model, threads=1)
predict.main(sys.argv[2:])
assert "torch" not in sys.modules
"""


def children_time() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def python(*arguments: object) -> None:
    command = [sys.executable, *map(str, arguments)]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    subprocess.run(command, env=one_thread, check=True, capture_output=True)


def serve(runtime: dict[str, Any], model: Any, data: Path) -> Any:
    return model.outputs(runtime["read_file"](data), data.parent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    run, data, rounds = options.run, options.data, options.rounds
    torch.set_num_threads(1)
    model = load_model(run, "cpu")
    warm = {PREDICT: lambda: model.outputs(read_domain(model, read_raw(str(data))).rows)}
    whole = {PREDICT: partial(python, "-m", "dakit", "predict", run, data, "--device", "cpu")}
    cells = pd.read_csv(data, dtype=str, keep_default_na=False, nrows=1).iloc[0]
    if "image" in cells:
        cells["image"] = str(data.parent / cells["image"])
    first = {}
    with TemporaryDirectory() as scratch:
        for name in ("float32", "int8")[: 1 + (model.modality.kind != "features")]:
            export_model(model, folder := Path(scratch, name), Columns(), name == "int8")
            runtime = runpy.run_path(str(folder / "runtime.py"))
            warm[name] = partial(serve, runtime, runtime["Model"](threads=1), data)
            whole[name] = partial(python, "-c", SERVE, folder, data)
            first[name] = partial(python, "-c", SERVE, folder, *map("=".join, cells.items()))
        outputs = {name: work() for name, work in warm.items()}
        warm_time = in_turns(warm, rounds, time.process_time)
        whole_time, first_time = (in_turns(each, rounds, children_time) for each in (whole, first))
    rows = len(expected := outputs[PREDICT])
    print(f"{rows:,} rows; the run's precision is {model.architecture.precision}")
    show("", "same class, %", "whole, rows/s", "lead", "warm, rows/s", "lead", "first, s")
    for name, found in outputs.items():
        same = 100 * (found.argmax(1) == expected.argmax(1)).mean()
        rates = [(round(rows / t[name]), t[PREDICT] / t[name]) for t in (whole_time, warm_time)]
        same_class = f"{same:.1f}" if model.task.has_classes else ""
        show(name, same_class, *rates[0], *rates[1], first_time.get(name, ""))


if __name__ == "__main__":
    main()
