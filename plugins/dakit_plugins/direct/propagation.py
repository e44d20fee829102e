"""Stages that carry the source's labels over to the target, and fit a head on both."""

from abc import abstractmethod
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy import sparse
from torch import Tensor

import dakit
from dakit import Rate, Share
from dakit.nn import Array, as_array, tensor_like
from dakit_plugins.direct.coupling import entropic_plan
from dakit_plugins.direct.domains import at_most, domains
from dakit_plugins.direct.heads import Logistic, Ridge


class Relabelling(dakit.Stage):
    """Guesses labels for up to `max_rows` target rows, from as many source rows.

    It then fits `head` on both domains, with the share `target_share` of the weight on the
    target. The head is `logistic` by default, and `ridge` for a task without classes.
    """

    def __init__(
        self,
        head: dakit.FittedHead | None = None,
        target_share: Share = 0.8,
        max_rows: PositiveInt = 4000,
    ) -> None:
        super().__init__()
        self.head, self.target_share, self.max_rows = head, target_share, max_rows
        self.needs_classes = head is not None and head.needs_classes

    @abstractmethod
    def guess(self, features: dakit.Features) -> Array:
        """[target rows, outputs]: a score for each class, or the guessed number."""

    def fitted_head(self, features: dakit.Features) -> dakit.FittedHead:
        head = deepcopy(self.head) or (Logistic() if features.classes else Ridge())
        head.fit(features)
        return head

    def run(self, state: dakit.State) -> dakit.State:
        networks = []
        for network in state.networks:
            head = self.fitted_head(features := self._with_guesses(state.features(network)))
            networks.append(network.replaced(heads=[head], calibrations=[]))
        shares = head.shares(features) if features.classes else None
        return replace(state, networks=networks, shares=shares)

    def _with_guesses(self, features: dakit.Features) -> dakit.Features:
        """The features, with the guessed target rows added to the source."""
        source, target = (at_most(self.max_rows, rows) for rows in domains(features))
        weights = _weights_of(features)
        drawn = replace(
            features,
            source=features.source[source],
            labels=features.labels[source],
            weights=weights[source] / weights[source].mean(),
            target=features.target[target],
        )
        guesses = tensor_like(features.source, self.guess(drawn))
        labels = guesses.argmax(1) if features.classes else guesses.to(features.labels.dtype)
        target_weights = weights.new_full([len(labels)], self.target_share / len(labels))
        weights = torch.cat([weights / weights.sum() * (1 - self.target_share), target_weights])
        return replace(
            features,
            source=torch.cat([features.source, drawn.target]),
            labels=torch.cat([features.labels, labels.view(-1, *features.labels.shape[1:])]),
            weights=weights / weights.mean(),
        )


class LabelPropagation(Relabelling):
    """Label propagation (Zhou et al. 2004): repeats F <- a S F + (1 - a) Y, `steps` times.

    S averages over a graph that joins each row of either domain to its nearest `neighbours`, and
    a is `spread`. Y holds the source's labels and, with the weight `prior`, what `head` predicts
    for the target when fitted on the source. The graph has up to `max_rows` rows a domain. `head`
    is then fitted again, with the share `target_share` of the weight on the guessed target rows.
    It is `logistic` by default. For a task without classes it is `ridge`, and its errors on the
    source are spread, since averaging the labels would pull them all towards their mean.
    """

    def __init__(
        self,
        neighbours: PositiveInt = 10,
        spread: Rate = 0.9,
        prior: NonNegativeFloat = 1.0,
        steps: PositiveInt = 30,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.neighbours, self.spread, self.prior, self.steps = neighbours, spread, prior, steps

    def guess(self, features: dakit.Features) -> Array:
        head, known = self.fitted_head(features), _outputs_of(features)
        predicted = head(features.target)
        if features.classes:
            return self._spread(features, known, as_array(predicted.softmax(1)))
        errors = known - as_array(head(features.source))
        return as_array(predicted) + self._spread(features, errors, np.zeros(predicted.shape))

    def _spread(self, features: dakit.Features, source: Array, target: Array) -> Array:
        """The target rows' values, once both domains' have spread over the graph."""
        # A row that no label reaches keeps its own value, however small the prior.
        priors = np.full(len(target), max(self.prior, 1e-9))
        trust = np.concatenate([as_array(_weights_of(features)), priors])[:, None]
        # The last column is the weight that has reached a row, by which the others are divided.
        seeds = np.hstack([np.vstack([source, target]) * trust, trust])
        graph, scores = self._graph(np.concatenate(domains(features))), seeds
        for _ in range(self.steps):
            scores = self.spread * (graph @ scores) + (1 - self.spread) * seeds
        scores = scores[len(features.source) :]
        return scores[:, :-1] / scores[:, -1:]

    def _graph(self, rows: Array) -> Any:
        from sklearn.neighbors import kneighbors_graph

        edges = sparse.csr_array(kneighbors_graph(rows, min(self.neighbours, len(rows) - 1)))
        edges = edges + edges.T
        return sparse.diags_array(1 / edges.sum(1)) @ edges


class LabelTransport(Relabelling):
    """Label propagation along an entropic transport plan P: Yt = P' Ys (Redko et al. 2019).

    It assumes that the domains have the same class shares. `blur`, `tolerance` and `max_rows` are
    those of `transport`; `head` and `target_share` are those of `label-propagation`.
    """

    def __init__(
        self, blur: PositiveFloat = 0.02, tolerance: PositiveFloat = 0.01, **options: Any
    ) -> None:
        super().__init__(**options)
        self.blur, self.tolerance = blur, tolerance

    def guess(self, features: dakit.Features) -> Array:
        weights = as_array(_weights_of(features))
        plan = entropic_plan(*domains(features), weights, self.blur, self.tolerance)
        return plan.T @ _outputs_of(features).astype(plan.dtype) / plan.sum(0)[:, None]


def _weights_of(features: dakit.Features) -> Tensor:
    ones = features.source.new_ones(len(features.source))
    return ones if features.weights is None else features.weights


def _outputs_of(features: dakit.Features) -> Array:
    """The source's labels as [rows, outputs]."""
    labels = as_array(features.labels)
    return np.eye(features.classes)[labels] if features.classes else labels.reshape(len(labels), -1)
