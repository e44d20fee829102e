"""Times an epoch of dakit beside plain PyTorch: `python benchmarks/epoch.py [RECIPE...]`.

Each contender lives in a process of its own, and they take turns, an epoch each, so that a change
in the machine's speed hits all alike. Only dakit's epochs include validation and a checkpoint.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from itertools import chain
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import plain
import plain_aspects
import torch
from timing import in_turns, show

PAIRS = dict.fromkeys(["difd", *plain_aspects.ENCODERS], ("restaurants", "laptops"))
PAIRS |= dict.fromkeys(["daml", "dann", "naive"], ("clothing", "yelp"))
DAKIT = {"bfloat16": {"train.precision": "bfloat16"}, "float32": {"train.precision": "float32"}}
# Other plain ways to train the papers' two models.
VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    "difd": {
        "frozen vectors, as `difd` has": {"tune": False},
        "frozen, one pass for both domains": {"tune": False, "one_pass": True},
        "frozen, unpacked: padding leaks": {"tune": False, "packed": False},
    },
}
# Weights that multiply each token, or each word and sentence, in a forward pass.
HAN = 2 * 4 * 100 * 300 + 200 * 200
WEIGHTS = {
    "difd": 2 * 4 * 64 * 164 + 128 * 128,
    "at-lstm": 4 * 128 * 228 + 128 * 128,
    "atae-lstm": 4 * 128 * 328 + 128 * 128,
    "ian": 4 * 128 * 228,
    "ram": 2 * 4 * 64 * 164,
    "iatn": 2 * 4 * 64 * 164,
    "daml": 2 * HAN,
    "dann": HAN,
    "naive": HAN,
}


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
    batches = [stage.record(step).batch for step in range(stage.steps_per_epoch)]
    items = sum(
        b.layout.total + int(b.tokens.get("starts_sentence", torch.zeros(1)).sum()) for b in batches
    )
    vectors = vocabulary.table[: vocabulary.seen + 1]
    target = rows(data.target) if len(data.target) else source
    sizes = {"steps": len(batches), "items": items}
    return {"source": source, "target": target, "vectors": vectors} | sizes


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


def run_plain(pipe: Connection, method: str, options: dict[str, Any], data: Path) -> None:
    if method == "difd":
        epoch = plain.difd_epoch(torch.load(data), **options)
    elif method in plain_aspects.ENCODERS:
        epoch = plain_aspects.epoch_of(torch.load(data), method)
    else:
        epoch = plain.daml_epoch(torch.load(data), method)
    turn = Turns(pipe)
    while True:
        turn()
        epoch()


def product_rate(dtype: torch.dtype) -> float:
    """Operations a second in a large matrix product, on the faster of torch's two libraries."""
    from dakit.nn.products import product

    square = torch.randn(2048, 2048).to(dtype)
    ways = {"oneDNN": lambda: product(square, square), "torch": lambda: square @ square.T}
    return 2 * 2048**3 / min(in_turns(ways, 5).values())


def time_epochs(method: str, rows: int | None, rounds: int) -> tuple[dict[str, float], int]:
    """Each contender's median seconds, and the operations in an epoch's matrix products."""
    context, overrides = multiprocessing.get_context("spawn"), {"data.max_rows": rows}
    with tempfile.TemporaryDirectory() as scratch:
        data, saved = plain_data(method, overrides), Path(scratch) / "data.pt"
        torch.save(data, saved)
        contenders = {n: (run_dakit, overrides | o, Path(scratch) / n) for n, o in DAKIT.items()}
        variants = {"plain": {}} | VARIANTS.get(method, {})
        contenders |= {name: (run_plain, options, saved) for name, options in variants.items()}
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
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    return medians, 6 * WEIGHTS[method] * data["items"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(PAIRS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--documents", type=int, default=600, help="rows a domain")
    arguments = parser.parse_args()
    rates = {name: product_rate(getattr(torch, name)) for name in DAKIT}
    show("GFLOP/s", *(f"{name}: {rate / 1e9:.0f}" for name, rate in rates.items()))
    show("", "plain, s", *(f"{name}{x}" for name in DAKIT for x in (", s", " lead", " share")))
    for method in arguments.methods:
        rows = arguments.documents if PAIRS[method][0] == "clothing" else None
        seconds, operations = time_epochs(method, rows, arguments.rounds)
        ours = {name: seconds.pop(name) for name in DAKIT}
        for variant, theirs in seconds.items():
            cells = [(s, theirs / s, f"{operations / s / rates[n]:.0%}") for n, s in ours.items()]
            show(f"{method}, {variant}", theirs, *chain(*cells))


if __name__ == "__main__":
    main()
