"""Times each use of `auto-small` on a table, as a command and as a call in a running Python.

The tables are synthetic: 20 numbers and a category, shifted in the target.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from timing import in_a_process, in_turns, show

import dakit

SIZES, LABELLED = (1000, 100_000), 50


def table(rows: int, shift: float) -> pd.DataFrame:
    random = np.random.default_rng(round(10 * shift))
    labels = random.integers(3, size=rows)
    numbers = random.normal(size=(rows, 20)) + 3 * np.eye(20)[labels]
    frame = pd.DataFrame(numbers + shift).add_prefix("x").round(4)
    frame["site"] = random.choice(["north", "south", "west"], rows)
    return frame.assign(label=np.array(["a", "b", "c"])[labels])


def commands(folder: Path, source: pd.DataFrame, target: pd.DataFrame) -> dict[str, float]:
    known, new, few, run = (folder / name for name in ("known.csv", "new.csv", "few.csv", "run"))
    source.to_csv(known, index=False)
    target.drop(columns="label").to_csv(new, index=False)
    target[:LABELLED].to_csv(few, index=False)
    lines = {
        "train": ["train", "auto-small", "--source", known, "--target", new, "--out", run],
        "predict": ["predict", run, new, "--out", folder / "predicted.csv"],
        "assess": ["assess", run, new],
        "pick": ["pick", run, new, "--rows", LABELLED, "--out", folder / "picked.csv"],
        "adapt": ["adapt", run, "--target", new, "--out", folder / "adapted"],
        "adapt with labels": [
            *("adapt", run, "--target", new, "--labelled", few, "--out", folder / "taught")
        ],
        "export": ["export", run, "--out", folder / "served"],
    }
    return {name: in_a_process("-m", "dakit", *line).seconds for name, line in lines.items()}


def calls(folder: Path, source: pd.DataFrame, target: pd.DataFrame) -> dict[str, float]:
    model = dakit.DomainAdapter("auto-small")
    known, new = (each.drop(columns="label") for each in (source, target))
    few = {"X_labelled": new[:LABELLED], "y_labelled": target["label"][:LABELLED]}
    work: dict[str, Callable[[], Any]] = {
        "train": partial(model.fit, known, source["label"], X_target=new),
        "predict": partial(model.predict, new),
        "assess": partial(model.assess, new),
        "pick": partial(model.pick, new, LABELLED),
        "adapt": partial(model.adapt, new),
        "adapt with labels": partial(model.adapt, new, **few),
        "export": partial(model.export, folder / "exported"),
    }
    return in_turns(work, 1)


def main() -> None:
    columns = {}
    for rows in SIZES:
        tables = [table(rows, shift) for shift in (0, 0.8)]
        with TemporaryDirectory() as folder:
            for interface in (commands, calls):
                columns[f"{interface.__name__}, {rows:,} rows"] = interface(Path(folder), *tables)
    show("seconds", *columns)
    for name, seconds in pd.DataFrame(columns).iterrows():
        show(name, *seconds)


if __name__ == "__main__":
    main()
