"""Times the work around training, on a small and a large input."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reviews import write_reviews
from timing import in_a_process, in_turns, show

import dakit
from dakit.data.loading import load_domain
from dakit.recipe.resolve import locate
from dakit.recipe.schema import load_recipe
from dakit.runs.checkpoints import FolderCheckpoints
from dakit.runs.fitting import prepare
from dakit.runs.folder import RunFolder
from dakit.runs.job import Job
from dakit.runs.recording import run_job
from dakit_plugins.pretrained.encoder import Transformer
from dakit_plugins.words.tokens import Limits, tokenise
from dakit_plugins.words.vectors import Word2Vec

SIZES = (1000, 10_000)


def parts(folder: Path, size: int) -> dict[str, Callable[[], Any]]:
    data, run = str(write_reviews(folder / "in.csv", "instruments", size)), folder / str(size)
    domain, pieces = load_domain(data), Transformer().preprocessor()
    corpus = dakit.Corpus([domain.rows])
    pieces.fit(corpus)
    overrides = {"train.epochs": 1, "train.max_epoch_steps": 2, "encoder.vectors": "random"}
    job = Job(
        load_recipe(locate("dann"), "documents", overrides),
        [domain],
        load_domain("yelp").sample(400, 0),
    )
    run_job(job, run)
    stage = prepare(job).trainer().trial_run(job.recipe.stages[0])
    stage.take_step(0)
    model = dakit.load(run)
    return {
        "`dakit --help`": lambda: in_a_process("-m", "dakit", "--help"),
        "`dakit data show`": lambda: in_a_process("-m", "dakit", "data", "show", data),
        "reading": lambda: load_domain(data),
        "tokenising into words": lambda: tokenise(replace(domain.rows), Limits(50, 40)),
        "tokenising into pieces": lambda: pieces(domain.rows),
        "word2vec, one epoch of its five": lambda: Word2Vec(epochs=1).lookup([], corpus),
        "validating HAN on a tenth": stage.select,
        "a checkpoint": lambda: FolderCheckpoints(RunFolder(folder), 1).save(0, stage.state, False),
        "`predict_proba` of HAN": lambda: model.predict_proba(domain.rows.texts),
        "`dakit predict` of HAN": lambda: in_a_process("-m", "dakit", "predict", run, data),
        "`dakit report`": lambda: in_a_process("-m", "dakit", "report", run),
    }


def main() -> None:
    with TemporaryDirectory() as scratch:
        os.environ["DAKIT_CACHE"] = scratch
        seconds = [in_turns(parts(Path(scratch), size), 1) for size in SIZES]
    show("seconds", *(f"{size:,} reviews" for size in SIZES))
    for name in seconds[0]:
        show(name, *(each[name] for each in seconds))


if __name__ == "__main__":
    main()
