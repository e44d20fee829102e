"""One stage of gradient descent: its terms, batches, epochs and selection."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch

from dakit.interfaces.batch import Batch
from dakit.interfaces.network import Network
from dakit.interfaces.policies import Candidate, Selector
from dakit.interfaces.stages import Fitted, State
from dakit.interfaces.step import Progress, Schedule, Setup
from dakit.interfaces.terms import Alignment, Auxiliary, Term
from dakit.recipe.schema import Descent, Recipe
from dakit.recipe.specs import built
from dakit.training import distributed
from dakit.training.group import Group
from dakit.training.hardware import choose_dtype
from dakit.training.matching import ShareMatching
from dakit.training.preparation import build_head, class_shares
from dakit.training.randomness import batch_ids, reseed, row_chances, weighted_ids
from dakit.training.selection import Selection, score_all
from dakit.training.updates import Record, Updater
from dakit.utils.errors import UserError
from dakit.utils.precision import products_in


def _at(progress: Progress, number: Schedule | float) -> float:
    return number(progress) if isinstance(number, Schedule) else number


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return type(value) in (bool, int, float, str, type(None), torch.Tensor)


def _plain_attributes(policy: object) -> dict[str, Any]:
    return deepcopy({name: value for name, value in vars(policy).items() if _is_plain(value)})


class DescentRun:
    def __init__(
        self,
        recipe: Recipe,
        stage: Descent,
        index: int,
        state: State,
        previous: "DescentRun | None" = None,
    ) -> None:
        """`index` counts the fit's stages of gradient descent. The state's networks are trained."""
        networks, data = state.networks, state.data
        self.recipe, self.stage, self.index, self.data = recipe, stage, index, data
        self.predictor, self._group_count = state.predictor, len(networks)
        self.train = self.stage.train
        opens = index == 0 and any(stage is spec for spec in recipe.stages[0].walk())
        self._trained = not opens or isinstance(networks[0].heads[0], Fitted)
        chances = row_chances(data, self.train.balance, state.weights)
        self._cumulative = None if chances is None else chances.cumsum()
        self.shares = class_shares(data, chances)
        self.groups = [self._group(*numbered, previous) for numbered in enumerate(networks)]
        self.updater = Updater(self.stage, self.groups)
        self.selector: Selector = self.train.selector.build()
        if self.selector.needs_peers and len(networks) < 2:
            raise UserError(f"The selector {self.train.selector.name} needs `groups` of 2 or more.")
        self.selection = Selection([0.0] * len(networks), [0] * len(networks), [{}] * len(networks))
        self.weights: dict[str, Schedule | float] = {
            name: built(loss.weighting.weight) for name, loss in self.stage.losses.items()
        }
        self.lr_scale: Schedule | float = built(self.train.lr_scale)
        self.uses_target = any(term.uses_target for term in self.groups[0].terms.values())
        self.dtype = choose_dtype(self.train.precision, data.labels.device)
        self.epoch = 0
        """The number of epochs done."""

    @property
    def steps_per_epoch(self) -> int:
        rows = len(self.data.target if self.train.domains == "target" else self.data.source)
        if self.train.epoch_length == "smaller" and self.uses_target:
            rows = min(rows, len(self.data.target))
        steps = max(ceil(rows / self.train.batch_size), self.train.min_epoch_steps)
        return min(steps, self.train.max_epoch_steps or steps)

    @property
    def warmup(self) -> float:
        if self.train.warmup is not None:
            return self.train.warmup
        schedules = [s for term in self.groups[0].terms.values() for s in term.schedules()]
        schedules += [weight for weight in self.weights.values() if isinstance(weight, Schedule)]
        return max((schedule.warmup for schedule in schedules), default=0)

    @property
    def done(self) -> bool:
        out_of_patience = self.selection.out_of_patience(self.epoch, self.train.patience)
        return self.epoch >= self.train.epochs or out_of_patience

    def progress(self, step: int) -> Progress:
        return Progress(step, self.steps_per_epoch, self.train.epochs)

    def record(self, step: int) -> Record:
        """The inputs of a step, which depend only on the seed and its number."""
        size, key = self.train.batch_size, (self.recipe.seed, self.index)
        if self.train.domains == "target":
            ids = np.zeros(0, np.int64)
        elif self._cumulative is not None:
            ids = weighted_ids(self._cumulative, size, step, (*key, "source"))
        else:
            ids = batch_ids(len(self.data.source), size, step, (*key, "source"))
        batch = self.data.source.take(ids)
        if self.uses_target:
            target_ids = batch_ids(len(self.data.target), size, step, (*key, "target"))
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
            self.updater.take_step(record)
        return record

    def begin(self) -> None:
        reseed(self.recipe.seed, "begin", self.index)
        with products_in(self.dtype):
            for group in self.groups:
                for term in group.terms.values():
                    term.before_stage()
        for group in self.groups:
            distributed.copy_first(group)

    def finish_epoch(self) -> None:
        with torch.no_grad(), products_in(self.dtype):
            for group in self.groups:
                if group.matching:
                    group.matching.after_epoch()
                for term in group.terms.values():
                    term.after_epoch(self.progress(self.epoch * self.steps_per_epoch))

    def select(self) -> list[float]:
        """Score each group as it stands, and keep it if it is its best so far."""
        everyone = [
            Candidate(n, self.predictor, self.data, epoch=self.epoch) for n in self.picked()
        ]
        with products_in(self.dtype):
            own = score_all(self.selector, everyone)
        # Unlike machines round differently, and all must stop at the same epoch.
        scores = distributed.from_first(lambda: own)
        self.selection.consider(self.groups, scores, self.epoch, warm=self.epoch >= self.warmup)
        return scores

    def picked(self) -> list[Network]:
        return [self.predictor.pick(group.network, group.terms) for group in self.groups]

    def state(self) -> dict[str, Any]:
        return {
            "epoch": self.epoch,
            "groups": [group.state_dict() for group in self.groups],
            "optimizers": {name: o.state_dict() for name, o in self.updater.optimizers.items()},
            "selection": vars(self.selection),
            "predictor": self.predictor.state_dict(),
            "policies": list(map(_plain_attributes, self._policies())),
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self.epoch, self.selection = state["epoch"], Selection(**state["selection"])
        for group, weights in zip(self.groups, state["groups"], strict=True):
            group.load_state_dict(weights)
        for name, optimizer in self.updater.optimizers.items():
            optimizer.load_state_dict(state["optimizers"][name])
        self.predictor.load_state_dict(state["predictor"])
        for policy, attributes in zip(self._policies(), state["policies"], strict=True):
            vars(policy).update(attributes)

    def _policies(self) -> list[Selector | Schedule]:
        """The components that are no torch modules, and may count or remember in attributes."""
        own = [s for group in self.groups for t in group.terms.values() for s in t.schedules()]
        numbers = [self.lr_scale, *self.weights.values()]
        return [self.selector, *own, *(each for each in numbers if isinstance(each, Schedule))]

    def _group(self, number: int, network: Network, previous: "DescentRun | None") -> Group:
        sample = network.infer(self.data.source.part(slice(2)), tokens=True)
        new_head = partial(build_head, self.recipe, sample.features.shape[1], self.data.outputs)
        setup = Setup(
            self.data,
            network,
            sample,
            self._group_count,
            self.train.batch_size,
            new_head,
            self._trained,
            self.train.epochs,
            self.shares,
        )
        terms, matching = {}, None
        for name, loss in self.stage.losses.items():
            before = previous and previous.stage.losses.get(name)
            try:
                if previous and before and before.term == loss.term:
                    terms[name] = previous.groups[number].terms[name]
                else:
                    reseed(self.recipe.seed, "term", self.index, number, name)
                    terms[name] = loss.term.build()
                    self._check(terms[name], setup)
                    terms[name].setup(setup)
                if loss.weighting.match_shares:
                    both = terms[name].uses_target and self.train.domains == "both"
                    setup.require(both, "to read both domains for match_shares; remove that")
                    matching = ShareMatching(setup.classes)
            except UserError as error:
                raise UserError(f"The loss {name} ({loss.term.name}) {error}.") from error
        return Group(network, terms, matching).to(self.data.labels.device)

    def _check(self, term: Term, setup: Setup) -> None:
        if self.train.domains == "target":
            reads_source = isinstance(term, Alignment | Auxiliary) or not term.uses_target
            setup.require(not reads_source, "source rows; remove it, or set train.domains to both")
        sizes = {
            "train.batch_size": self.train.batch_size,
            "the source's size": len(self.data.source),
        }
        if term.uses_target:
            sizes["the target's size"] = len(self.data.target)
        for what, size in sizes.items():
            setup.require(size >= term.min_rows, f"{term.min_rows} rows a domain; {what} is {size}")
