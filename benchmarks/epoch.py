"""Times an epoch of dakit beside plain PyTorch: `python benchmarks/epoch.py difd|daml`.

Each contender lives in a process of its own, and they take turns, an epoch each, so that a change
in the machine's speed hits all alike. Only dakit's epochs include validation and a checkpoint.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import plain
import torch

PAIRS = {"difd": ("restaurants", "laptops"), "daml": ("clothing", "yelp")}
DAKIT = {
    "dakit": {},
    "dakit, float32": {"train.precision": "float32"},
}
PLAIN: dict[str, dict[str, dict[str, int]]] = {
    "difd": {
        "plain": {},
        "plain, recomputing features for the discriminator": {"fresh": True},
        "plain, frozen vectors": {"tune": False},
        "plain, frozen vectors, one thread": {"tune": False, "threads": 1},
        "plain, frozen vectors, one pass": {"tune": False, "one_pass": True},
        "plain, frozen vectors, padding leaks": {"tune": False, "packed": False},
    },
    "daml": {
        "plain": {},
        "plain, padding leaks": {"packed": False},
    },
}


def make_job(method: str, overrides: dict[str, Any]) -> Any:
    from dakit.data.loading import load_domain
    from dakit.evaluation.job import Job
    from dakit.recipe.resolve import locate
    from dakit.recipe.schema import load_recipe

    source, target = map(load_domain, PAIRS[method])
    return Job(load_recipe(locate(method), source.rows.kind, overrides), [source], target)


def plain_data(method: str, overrides: dict[str, Any]) -> dict[str, Any]:
    """The same tokens, vectors and number of steps, as lists of rows."""
    from dakit.training.preparation import prepare
    from dakit.training.trainer import Trainer

    job = make_job(method, overrides)
    vocabulary, data = prepare(job.recipe, job.split_source(), job.target.rows)

    def rows(batch: Any) -> list[dict[str, Any]]:
        split = [v.long().split(batch.layout.lengths.tolist()) for v in batch.tokens.values()]
        found = [dict(zip(batch.tokens, row, strict=True)) for row in zip(*split, strict=True)]
        for row in found:
            if "starts_sentence" in row:
                row["sentences"] = row["word"].tensor_split(row["starts_sentence"].nonzero()[1:, 0])
        return found

    source = [row | {"label": y} for row, y in zip(rows(data.source), data.labels, strict=True)]
    steps = Trainer(job.recipe, vocabulary, data).stage.steps_per_epoch
    vectors = vocabulary.table[: vocabulary.seen + 1]
    return {"source": source, "target": rows(data.target), "vectors": vectors, "steps": steps}


class Turns:
    """Reports the time since the last turn began, and waits for the next."""

    def __init__(self, pipe: Connection) -> None:
        self.pipe, self.started = pipe, time.perf_counter()

    def __call__(self) -> None:
        self.pipe.send(time.perf_counter() - self.started)
        self.pipe.recv()
        self.started = time.perf_counter()


def run_dakit(pipe: Connection, method: str, overrides: dict[str, Any], out: Path) -> None:
    turn, labels = Turns(pipe), set[str]()

    def listen(status: Any) -> None:
        if status.label not in labels:
            labels.add(status.label)
            turn()

    endless = {"train.epochs": 1000, "train.patience": None, "train.warmup": 0}
    make_job(method, overrides | endless).run(out, listener=listen)


def run_plain(pipe: Connection, method: str, options: dict[str, int], data: Path) -> None:
    torch.set_num_threads(options.pop("threads", torch.get_num_threads()))
    epoch: Callable[[], None] = getattr(plain, f"{method}_epoch")(torch.load(data), **options)
    turn = Turns(pipe)
    while True:
        turn()
        epoch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=PAIRS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rows", type=int, help="use this many rows a domain")
    arguments = parser.parse_args()
    method, overrides = arguments.method, {"data.max_rows": arguments.rows}
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch:
        data, saved = plain_data(method, overrides), Path(scratch) / "data.pt"
        torch.save(data, saved)
        contenders = {n: (run_dakit, overrides | o, Path(scratch) / n) for n, o in DAKIT.items()}
        contenders |= {name: (run_plain, options, saved) for name, options in PLAIN[method].items()}
        pipes, seconds = {}, {name: list[float]() for name in contenders}
        for name, (target, *rest) in contenders.items():
            pipes[name], theirs = context.Pipe()
            context.Process(target=target, args=(theirs, method, *rest), daemon=True).start()
        for pipe in pipes.values():
            pipe.recv()
        for _ in range(arguments.rounds):
            for name, pipe in pipes.items():
                pipe.send(None)
                seconds[name].append(pipe.recv())
        for process in context.active_children():
            process.kill()
    print(f"{data['steps']} steps an epoch, {torch.get_num_threads()} threads")
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        ratios = "  ".join(f"{median / medians[ours]:5.2f}x {ours}" for ours in DAKIT)
        spread = f"{min(seconds[name]):.2f} to {max(seconds[name]):.2f}"
        print(f"{name:52} {median:6.2f} s ({spread})  {ratios}")


if __name__ == "__main__":
    main()
