"""One stage of training: its terms, batches, epochs and selection."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil
from typing import Any

import torch

from dakit.interfaces import processes
from dakit.interfaces.batch import Batch
from dakit.interfaces.network import Network
from dakit.interfaces.policies import Candidate, Predictor, Schedule, Selector
from dakit.interfaces.step import Progress, Setup, TrainingData
from dakit.interfaces.terms import Term
from dakit.recipe.parts import built
from dakit.recipe.schema import Recipe
from dakit.training.group import Group
from dakit.training.hardware import choose_dtype
from dakit.training.preparation import build_head
from dakit.training.randomness import batch_ids, reseed, running_chances, weighted_ids
from dakit.training.selection import Selection, score_all
from dakit.training.updates import Record, Updater
from dakit.utils.errors import UserError
from dakit.utils.precision import products_in


def _at(progress: Progress, number: Schedule | float) -> float:
    return number(progress) if isinstance(number, Schedule) else number


class StageRun:
    def __init__(
        self,
        recipe: Recipe,
        index: int,
        networks: Sequence[Network],
        data: TrainingData,
        previous: "StageRun | None" = None,
    ) -> None:
        self.recipe, self.index, self.data = recipe, index, data
        self.stage = recipe.stages[index]
        self.train = self.stage.train
        self.groups = [self._group(*numbered, previous) for numbered in enumerate(networks)]
        self.updater = Updater(self.stage, self.groups)
        self.selector: Selector = self.train.selector.build()
        if self.selector.needs_peers and recipe.groups < 2:
            raise UserError(f"The selector {self.train.selector.name} needs `groups` of 2 or more.")
        self.selection = Selection([0.0] * len(networks), [0] * len(networks), [{}] * len(networks))
        self.weights: dict[str, Schedule | float] = {
            name: built(loss.weighting.weight) for name, loss in self.stage.losses.items()
        }
        self.lr_scale: Schedule | float = built(self.train.lr_scale)
        self.uses_target = any(term.uses_target for term in self.groups[0].terms.values())
        self.dtype = choose_dtype(self.train.precision, data.labels.device)
        self._chances = running_chances(data, self.train.balance)
        self.epoch = 0
        """The number of epochs done."""

    @property
    def steps_per_epoch(self) -> int:
        rows = len(self.data.source)
        if self.train.epoch_length == "smaller" and self.uses_target:
            rows = min(rows, len(self.data.target))
        steps = max(ceil(rows / self.train.batch_size), self.train.min_epoch_steps)
        return min(steps, self.train.max_epoch_steps or steps)

    @property
    def warmup(self) -> float:
        if self.train.warmup is not None:
            return self.train.warmup
        options = [value for term in self.groups[0].terms.values() for value in vars(term).values()]
        schedules = [s for s in (*self.weights.values(), *options) if isinstance(s, Schedule)]
        return max((schedule.warmup for schedule in schedules), default=0)

    @property
    def done(self) -> bool:
        out_of_patience = self.selection.out_of_patience(self.epoch, self.train.patience)
        return self.epoch >= self.train.epochs or out_of_patience

    def progress(self, step: int) -> Progress:
        return Progress(step, self.steps_per_epoch, self.train.epochs)

    def record(self, step: int) -> Record:
        """The inputs of a step, which depend only on the seed and its number."""
        size, place = self.train.batch_size, (self.recipe.seed, self.index)
        if self._chances is not None:
            ids = weighted_ids(self._chances, size, step, (*place, "source"))
        else:
            ids = batch_ids(len(self.data.source), size, step, (*place, "source"))
        batch = self.data.source.take(ids)
        if self.uses_target:
            target_ids = batch_ids(len(self.data.target), size, step, (*place, "target"))
            batch = Batch.join([batch, self.data.target.take(target_ids)])
        progress = self.progress(step)
        weights = {name: _at(progress, weight) for name, weight in self.weights.items()}
        labels = self.data.labels[batch.layout.tensor(ids)]
        return Record(batch, labels, progress, weights, _at(progress, self.lr_scale))

    def train_epoch(self) -> Iterator[Record]:
        """Yields after each step."""
        reseed(self.recipe.seed, "epoch", self.index, self.epoch)
        start = self.epoch * self.steps_per_epoch
        yield from map(self.take_step, range(start, start + self.steps_per_epoch))
        self.epoch += 1
        self.finish_epoch()

    def take_step(self, step: int) -> Record:
        record = self.record(step)
        with products_in(self.dtype):
            for _ in self.updater.updates(record):
                pass
        return record

    def begin(self) -> None:
        reseed(self.recipe.seed, "begin", self.index)
        with products_in(self.dtype):
            for group in self.groups:
                for term in group.terms.values():
                    term.before_stage()
        for group in self.groups:
            processes.copy_first(group)

    def finish_epoch(self) -> None:
        with torch.no_grad(), products_in(self.dtype):
            for group in self.groups:
                for term in group.terms.values():
                    term.after_epoch(self.progress(self.epoch * self.steps_per_epoch))

    def select(self, predictor: Predictor) -> list[float]:
        """Score each group as it stands, and keep it if it is its best so far."""
        everyone = [Candidate(network, predictor, self.data) for network in self.picked(predictor)]
        with products_in(self.dtype):
            own = score_all(self.selector, everyone)
        # Unlike machines round differently, and all must stop at the same epoch.
        scores = processes.from_first(lambda: own)
        self.selection.consider(self.groups, scores, self.epoch, warm=self.epoch >= self.warmup)
        return scores

    def picked(self, predictor: Predictor) -> list[Network]:
        return [predictor.pick(group.network, group.terms) for group in self.groups]

    def state(self) -> dict[str, Any]:
        return {
            "epoch": self.epoch,
            "groups": [group.state_dict() for group in self.groups],
            "optimizers": {name: o.state_dict() for name, o in self.updater.optimizers.items()},
            "selection": vars(self.selection),
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self.epoch, self.selection = state["epoch"], Selection(**state["selection"])
        for group, weights in zip(self.groups, state["groups"], strict=True):
            group.load_state_dict(weights)
        for name, optimizer in self.updater.optimizers.items():
            optimizer.load_state_dict(state["optimizers"][name])

    def _group(self, number: int, network: Network, previous: "StageRun | None") -> Group:
        sample = network.infer(self.data.source.part(slice(2)), tokens=True)
        new_head = partial(build_head, self.recipe, sample.features.shape[1], self.data.classes)
        setup = Setup(
            self.data, network, sample, self.recipe.groups, self.train.batch_size, new_head
        )
        terms = {}
        for name, loss in self.stage.losses.items():
            before = previous and previous.stage.losses.get(name)
            if previous and before and before.term == loss.term:
                terms[name] = previous.groups[number].terms[name]
                continue
            reseed(self.recipe.seed, "term", self.index, number, name)
            terms[name] = loss.term.build()
            try:
                self._check_rows(terms[name], setup)
                terms[name].setup(setup)
            except UserError as error:
                raise UserError(f"The loss {name} ({loss.term.name}) {error}.") from error
        return Group(network, terms).to(self.data.labels.device)

    def _check_rows(self, term: Term, setup: Setup) -> None:
        sizes = {
            "train.batch_size": self.train.batch_size,
            "the source's size": len(self.data.source),
        }
        if term.uses_target:
            sizes["the target's size"] = len(self.data.target)
        for what, size in sizes.items():
            setup.require(size >= term.min_rows, f"{term.min_rows} rows a domain; {what} is {size}")
