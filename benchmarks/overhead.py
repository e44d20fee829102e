"""Times the trainer beside a bare loop on the same modules, optimiser and number of steps.

The trainer's time includes its history, the selector and a checkpoint for each epoch; the bare
loop scores the validation rows too, and keeps nothing.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import in_turns, show

import dakit
from dakit.data.loading import load_domain
from dakit.recipe.resolve import locate
from dakit.recipe.schema import load_recipe
from dakit.runs.checkpoints import FolderCheckpoints
from dakit.runs.fitting import prepare
from dakit.runs.folder import RunFolder
from dakit.runs.job import Job
from dakit.training.trainer import Trainer
from dakit.utils.allocator import keep_freed_memory
from dakit.utils.precision import products_in
from dakit.utils.threads import at_most_threads

CASES = [
    ("difd", "restaurants", "laptops", {"train.epochs": 2}),
    ("dann", "clothing", "yelp", {"train.epochs": 1, "data.max_rows": 1200}),
    ("dann", "bow-books", "bow-kitchen", {"train.epochs": 10}),
]


def with_trainer(trainer: Trainer) -> None:
    with TemporaryDirectory() as folder:
        trainer.fit(checkpoints=FolderCheckpoints(RunFolder(Path(folder)), 1))


def bare(trainer: Trainer) -> None:
    stage = trainer.trial_run(trainer.recipe.stages[0])
    data, random = trainer.data, np.random.default_rng(0)
    (group,), size = stage.groups, stage.train.batch_size
    optimizer, *opposed = stage.updater.optimizers.values()
    for _ in range(stage.train.epochs):
        with at_most_threads(stage.train.threads), products_in(stage.dtype):
            for number in range(stage.steps_per_epoch):
                ids, others = (
                    random.integers(len(d), size=size) for d in (data.source, data.target)
                )
                view = group.network(
                    dakit.Batch.join([data.source.take(ids), data.target.take(others)])
                )
                step = dakit.Step(view, data.labels[ids], stage.progress(number), group.network)
                optimizer.zero_grad()
                sum(term(step) for term in group.terms.values()).backward()
                optimizer.step()
                for name, own in zip(group.adversaries, opposed, strict=True):
                    own.zero_grad()
                    group.terms[name].adversary_forward(step).backward()
                    own.step()
        with products_in(stage.dtype):
            group.network.infer(data.validation)


def main() -> None:
    keep_freed_memory()
    show("", "trainer, s", "bare, s", "overhead")
    for name, source_name, target_name, overrides in CASES:
        source, target, rounds = load_domain(source_name), load_domain(target_name), 5
        recipe = load_recipe(locate(name), source.rows.kind, overrides | {"train.warmup": 0})
        prepared = prepare(Job(recipe, [source], target))
        trainers = [prepared.trainer() for _ in range(2 * rounds)]
        loops = {
            loop.__name__: partial(lambda loop, spare: loop(spare.pop()), loop, trainers)
            for loop in (with_trainer, bare)
        }
        ours, least = in_turns(loops, rounds).values()
        show(f"{name}, {source.rows.kind}", ours, least, f"{ours / least - 1:.0%}")


if __name__ == "__main__":
    main()
