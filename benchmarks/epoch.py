"""Times an epoch of dakit beside plain PyTorch: `python benchmarks/epoch.py [RECIPE...]`.

Each contender lives in a process of its own, and they take turns, an epoch each, so that a change
in the machine's speed hits all alike. Only dakit's epochs include validation and a checkpoint.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import plain
import plain_aspects
import torch
from timing import show

PAIRS = dict.fromkeys(["difd", *plain_aspects.ENCODERS], ("restaurants", "laptops"))
PAIRS |= dict.fromkeys(["daml", "dann", "naive"], ("clothing", "yelp"))
PRECISIONS = ("float32", "bfloat16")


def make_job(method: str, overrides: dict[str, Any]) -> Any:
    from dakit.data.loading import load_domain
    from dakit.recipe.resolve import locate
    from dakit.recipe.schema import load_recipe
    from dakit.runs.job import Job

    source, target = map(load_domain, PAIRS[method])
    return Job(load_recipe(locate(method), source.rows.kind, overrides), [source], target)


def plain_data(method: str, overrides: dict[str, Any]) -> dict[str, Any]:
    """The same tokens, vectors and number of steps, as lists of rows."""
    from dakit.runs.fitting import prepare

    job = make_job(method, overrides)
    prepared = prepare(job)
    vocabulary, data = prepared.preprocessor, prepared.data

    def rows(batch: Any) -> list[dict[str, Any]]:
        split = [v.long().split(batch.layout.lengths.tolist()) for v in batch.tokens.values()]
        found = [dict(zip(batch.tokens, row, strict=True)) for row in zip(*split, strict=True)]
        for row in found:
            if "starts_sentence" in row:
                row["sentences"] = row["word"].tensor_split(row["starts_sentence"].nonzero()[1:, 0])
        return found

    source = [row | {"label": y} for row, y in zip(rows(data.source), data.labels, strict=True)]
    stage = prepared.trainer().trial_run(job.recipe.stages[0])
    vectors = vocabulary.table[: vocabulary.seen + 1]
    target = rows(data.target) if len(data.target) else source
    return {"source": source, "target": target, "vectors": vectors, "steps": stage.steps_per_epoch}


class Turns:
    """Reports the time since the last turn began, and waits for the next."""

    def __init__(self, pipe: Connection) -> None:
        self.pipe, self.started = pipe, time.perf_counter()

    def __call__(self) -> None:
        self.pipe.send(time.perf_counter() - self.started)
        self.pipe.recv()
        self.started = time.perf_counter()


def run_dakit(pipe: Connection, method: str, overrides: dict[str, Any], out: Path) -> None:
    from dakit.runs.recording import run_job
    from dakit.utils.allocator import keep_freed_memory

    keep_freed_memory()  # As `dakit train` does.
    turn, labels = Turns(pipe), set[str]()

    def listen(status: Any, share: float) -> None:
        if status.label not in labels:
            labels.add(status.label)
            turn()

    endless = {"train.epochs": 1000, "train.patience": None, "train.warmup": 0}
    run_job(make_job(method, overrides | endless), out, listener=listen)


def run_plain(pipe: Connection, method: str, data: Path) -> None:
    if method == "difd":
        epoch = plain.difd_epoch(torch.load(data))
    elif method in plain_aspects.ENCODERS:
        epoch = plain_aspects.epoch_of(torch.load(data), method)
    else:
        epoch = plain.daml_epoch(torch.load(data), method)
    turn = Turns(pipe)
    while True:
        turn()
        epoch()


def time_epochs(method: str, rows: int | None, rounds: int) -> list[float]:
    """The median seconds of plain PyTorch, and of dakit in each precision."""
    context = multiprocessing.get_context("spawn")
    overrides = {"data.max_rows": rows, "train.min_epoch_steps": 1, "device": "cpu"}
    with tempfile.TemporaryDirectory() as scratch:
        data, saved = plain_data(method, overrides), Path(scratch) / "data.pt"
        torch.save(data, saved)
        contenders: dict[str, tuple[Any, ...]] = {"plain": (run_plain, saved)}
        for name in PRECISIONS:
            contenders[name] = run_dakit, overrides | {"train.precision": name}, Path(scratch, name)
        pipes, seconds = {}, {name: list[float]() for name in contenders}
        for name, (target, *rest) in contenders.items():
            pipes[name], theirs = context.Pipe()
            context.Process(target=target, args=(theirs, method, *rest), daemon=True).start()
        for pipe in pipes.values():
            pipe.recv()
        for _ in range(rounds):
            for name, pipe in pipes.items():
                pipe.send(None)
                seconds[name].append(pipe.recv())
        for process in context.active_children():
            process.kill()
    return list(map(statistics.median, seconds.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(PAIRS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--documents", type=int, default=600, help="rows a domain")
    arguments = parser.parse_args()
    show("", "plain, s", "dakit, s", "lead", "dakit's further gain from bfloat16")
    for method in arguments.methods:
        rows = arguments.documents if PAIRS[method][0] == "clothing" else None
        theirs, exact, rounded = time_epochs(method, rows, arguments.rounds)
        show(method, theirs, exact, theirs / exact, exact / rounded)


if __name__ == "__main__":
    main()
