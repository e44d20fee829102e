"""Time and memory at the usual size and at ten times it, and of `predict` on a million rows."""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from reviews import write_reviews
from timing import in_a_process, show

SIZES = (25_000, 250_000)
STEPS = 200


def train(source: str, target: str, out: str) -> None:
    """A whole run of one epoch. Word2vec's time is linear and is measured apart, in parts.py."""
    from dakit.data.loading import load_domain
    from dakit.recipe.resolve import locate
    from dakit.recipe.schema import load_recipe
    from dakit.runs.job import Job
    from dakit.runs.recording import run_job
    from dakit.utils.allocator import keep_freed_memory

    keep_freed_memory()  # As `dakit train` does.
    marks, vectors = [time.perf_counter()], {"type": "random", "width": 200}
    overrides = {"train.epochs": 1, "train.max_epoch_steps": STEPS, "encoder.vectors": vectors}
    job = Job(
        load_recipe(locate("dann"), "documents", overrides),
        [load_domain(source)],
        load_domain(target),
    )
    run_job(job, Path(out), listener=lambda *_: marks.append(time.perf_counter()))
    step = (marks[-1] - marks[1]) / (len(marks) - 2)
    print(json.dumps([marks[1] - marks[0], 1000 * step, time.perf_counter() - marks[-1]]))


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        show("reviews a domain", "preparation, s", "a step, ms", "scoring, s", "peak, GB")
        for rows in SIZES:
            files = [
                write_reviews(folder / f"{d}.csv", d, rows) for d in ("clothing", "instruments")
            ]
            usage = in_a_process(__file__, *files, folder / str(rows))
            show(rows, *json.loads(usage.output.splitlines()[-1]), usage.peak_gb)
        show("short reviews predicted", "seconds", "peak, GB")
        for rows in (100_000, 1_000_000):
            data = write_reviews(folder / "in.csv", "clothing", rows, most_sentences=2)
            run, out = folder / str(SIZES[0]), folder / "out.csv"
            show(rows, *in_a_process("-m", "dakit", "predict", run, data, "--out", out)[:2])


if __name__ == "__main__":
    train(*sys.argv[1:]) if sys.argv[1:] else main()
