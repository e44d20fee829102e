"""Times each use of `auto-small` on each kind of data, as a command and as a call in Python.

    python benchmarks/interfaces.py [KIND ...]

The texts are sentences of Amazon reviews, and the rest is synthetic. Each interface starts with an
empty cache. Calls reuse the features that `train` computed, and each command encodes its rows anew.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from reviews import sentences
from timing import in_a_process, in_turns, show

import dakit

LABELLED = 50


def table(rows: int, target: bool, folder: Path) -> pd.DataFrame:
    """20 numbers and a category, with three classes."""
    random = np.random.default_rng(int(target))
    labels = random.integers(3, size=rows)
    numbers = random.normal(size=(rows, 20)) + 3 * np.eye(20)[labels]
    frame = pd.DataFrame(numbers + 0.8 * target).add_prefix("x").round(4)
    frame["site"] = random.choice(["north", "south", "west"], rows)
    return frame.assign(label=np.array(["a", "b", "c"])[labels])


def regression(rows: int, target: bool, folder: Path) -> pd.DataFrame:
    frame = table(rows, target, folder)
    return frame.assign(label=frame["x0"] * frame["x1"] + frame["x2"])


def texts(rows: int, target: bool, folder: Path) -> pd.DataFrame:
    return sentences(("books", "dvd") if target else ("kitchen", "electronics"), rows)


def images(rows: int, target: bool, folder: Path) -> pd.DataFrame:
    """Blurred noise, whose strongest colour is the class."""
    random = np.random.default_rng(int(target))
    labels, paths = random.integers(3, size=rows), []
    for number, label in enumerate(labels):
        pixels = random.integers(120, size=(8, 8, 3)) + 90 * np.eye(3)[label] + 40 * target
        paths.append(str(folder / f"{target}-{number}.jpg"))
        Image.fromarray(pixels.astype(np.uint8)).resize((224, 224)).save(paths[-1])
    return pd.DataFrame({"image": paths, "label": np.array(["red", "green", "blue"])[labels]})


KINDS = {
    table: (1000, 100_000),
    regression: (1000, 100_000),
    texts: (200, 2000),
    images: (60, 300),
}


def overrides(source: pd.DataFrame) -> dict[str, Any]:
    """Keeps a text model frozen, since fine-tuning has a benchmark of its own."""
    return {"stages.0.enough": 0} if "text" in source else {}


def commands(folder: Path, source: pd.DataFrame, target: pd.DataFrame) -> dict[str, float]:
    known, new, few, run = (folder / name for name in ("known.csv", "new.csv", "few.csv", "run"))
    source.to_csv(known, index=False)
    target.drop(columns="label").to_csv(new, index=False)
    target[:LABELLED].to_csv(few, index=False)
    recipe = ["auto-small", *(f"{key}={value}" for key, value in overrides(source).items())]
    lines = {
        "train": ["train", *recipe, "--source", known, "--target", new, "--out", run],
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
    estimator = dakit.DomainRegressor if source["label"].dtype == float else dakit.DomainAdapter
    model = estimator("auto-small", overrides=overrides(source))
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
    show("seconds", "rows", "", "train", "predict", "assess", "pick", "adapt", "teach", "export")
    for kind, sizes in KINDS.items():
        if sys.argv[1:] and kind.__name__ not in sys.argv:
            continue
        for rows, interface in product(sizes, (commands, calls)):
            with TemporaryDirectory() as os.environ["DAKIT_CACHE"]:
                folder = Path(os.environ["DAKIT_CACHE"])
                seconds = interface(folder, kind(rows, False, folder), kind(rows, True, folder))
            show(kind.__name__, f"{rows:,}", interface.__name__, *seconds.values())


if __name__ == "__main__":
    main()
