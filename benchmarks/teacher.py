"""Sets finished runs on aspects beside their parts: `teacher.py OUT EXPERIMENT.csv`.

All are scored on the target rows that were adapted on, which are those that the teacher judged.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from timing import show

from dakit.data.loading import load_domain
from dakit.evaluation.metrics import score
from dakit.recipe.schema import load_recipe
from dakit.runs.fitting import prepare
from dakit.runs.job import Job
from dakit.utils.precision import products_in


def scores(out: Path, baseline: Any, adapted: Any) -> list[float]:
    recipe = load_recipe(out / "runs" / adapted.run / "recipe.yaml", "aspects")
    job = Job(recipe, [load_domain(adapted.source)], load_domain(adapted.target))
    prepared = prepare(job)
    source, stage = prepared.source, prepared.trainer().trial_run(recipe.descents[-1], 1)
    rows, _ = job.split_target(source.task)
    with products_in(stage.dtype):
        (teacher := stage.groups[0].terms["teacher"]).ask()
    without, ours = (
        pd.read_csv(out / "runs" / run.run / "target_predictions.csv")
        .filter(regex="^p_")
        .to_numpy()[list(rows.places)]
        for run in (baseline, adapted)
    )
    # The baseline draws its classes equally often, so the source's prior is put back.
    with_prior = without * np.bincount(source.task.encode(source.training.labels))
    candidates = with_prior, without, teacher.advice.cpu().numpy(), ours
    return [100 * score(rows.labels, each, source.task)["macro_f1"] for each in candidates]


def main(out: str, table: str) -> None:
    show("macro-F1", "with the source's prior", "source-only", "teacher", "adapted")
    found = []
    for pair, runs in pd.read_csv(Path(out, table)).groupby(["source", "target"], sort=False):
        found.append(scores(Path(out), *runs.itertuples()))
        show(" → ".join(pair), *found[-1])
    show("mean", *np.mean(found, 0).tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
