"""The interfaces of the stages of a fit, and of the parts that a stage fits directly."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, get_args

import torch
from torch import Tensor, nn

from dakit.interfaces.batch import Batch
from dakit.interfaces.component import Component
from dakit.interfaces.network import Encoder, Encoding, Head, Network, Preprocessor, View
from dakit.interfaces.policies import Predictor
from dakit.interfaces.step import TrainingData
from dakit.utils.sampling import sorted_sample

_Role = Literal["source", "validation", "target"]
_ROLES = get_args(_Role)


@dataclass(frozen=True)
class Features:
    """One vector for each row of a run: features or, for a calibration, logits."""

    source: Tensor
    labels: Tensor
    validation: Tensor
    validation_labels: Tensor
    target: Tensor
    """It has no rows if no stage of the recipe uses the target."""
    weights: Tensor | None = None
    """How much each source row counts, if a stage has weighted them. Their mean is 1."""
    classes: int = 0
    """The number of classes; 0 for a task that has none, whose labels are standardised numbers."""


@dataclass(frozen=True)
class Labels:
    """The rows that the user gave with `--labelled`. They are never scored as target rows."""

    rows: Tensor
    """Their numbers among the state's target rows."""
    labels: Tensor


@dataclass(frozen=True)
class State:
    """A fit between two stages. It has no field for the labels in the target's own file."""

    data: TrainingData
    preprocessor: Preprocessor
    networks: Sequence[Network]
    """One for each group. Their outputs are averaged, so joining candidates' lists blends them."""
    predictor: Predictor
    descend: Callable[[Any, "State"], "State"]
    """The core's training loop, which a stage of gradient descent calls."""
    weights: Tensor | None = None
    """How much each source row counts, in fitted heads and in drawing batches."""
    shares: Tensor | None = None
    """The class shares that the heads were trained under, after any balancing."""
    notes: Sequence[str] = ()
    """Sentences for the user on what was chosen and why. They must not quote a row."""
    outcomes: Sequence[dict[str, Any]] = ()
    """What each stage of gradient descent kept."""
    source_only: Sequence[Network] = ()
    """The trained networks before any stage read the target, if their encoders are still in use.

    A stage that adapts inside another sets it. Reports compare with it, and `adapt` starts from it.
    """
    labelled: Labels | None = None
    """Only the stages of `follow_up.with_labels` are given them."""
    _encoded: dict[tuple[Encoder, _Role, int], Tensor] = field(default_factory=dict, repr=False)
    """By the number of rows too, which tells one of `sampled`'s samples from another."""

    def noting(self, sentence: str) -> Self:
        return replace(self, notes=[*self.notes, sentence])

    def with_networks(self, networks: Sequence[Network]) -> Self:
        """For a stage that has trained or replaced an encoder, so that its features are new."""
        return replace(self, networks=networks, source_only=(), _encoded={})

    def encoded(self, encoder: Encoder) -> Tensor | None:
        """The encoder's features of the source rows, if a stage has computed them."""
        return self._encoded.get((encoder, "source", len(self.data.source)))

    @property
    def is_encoded(self) -> bool:
        """Whether a stage has read all rows' features since the encoders were last trained."""
        return all(self.encoded(network.encoder) is not None for network in self.networks)

    def sampled(self, target: int, source: int | None = None) -> Self:
        """The state on at most so many rows, for a stage that need not encode them all.

        The same numbers give the same rows, which are encoded once for all stages.
        """
        data, weights = self.data, self.weights
        data = replace(data, target=data.target.take(sorted_sample(len(data.target), target)))
        if source is not None:
            rows = sorted_sample(len(data.source), source)
            taken, weights = data.source.take(rows), None if weights is None else weights[rows]
            data = replace(data, source=taken, labels=data.labels[rows], source_sizes=())
        return replace(self, data=data, weights=weights)

    def views(self, network: Network) -> list[View]:
        """The source, validation and target rows through a network. Its encoder runs only once."""
        return [self.view(network, role) for role in _ROLES]

    def view(self, network: Network, role: _Role) -> View:
        """One of `views`, which spares the heads the other rows."""
        with torch.no_grad(), network.evaluating():
            batch, features = self._encoding(network, role)
            return network.classify(batch, Encoding(features))

    def features(self, network: Network) -> Features:
        """The features that a network's heads receive."""
        # The heads are left out: a transform may have changed the width that they take.
        with torch.no_grad(), network.evaluating():
            encodings = (self._encoding(network, role) for role in _ROLES)
            return self._labelled(*(network.transform(*pair) for pair in encodings))

    def logits(self, network: Network) -> Features:
        """The mean of a network's heads, after its calibrations."""
        return self._labelled(*(view.logits for view in self.views(network)))

    def _encoding(self, network: Network, role: _Role) -> tuple[Batch, Tensor]:
        batch: Batch = getattr(self.data, role)
        if not len(batch):
            return batch, self._encoding(network, "source")[1][:0]
        if (key := (network.encoder, role, len(batch))) not in self._encoded:
            self._encoded[key] = network.encode(batch)
        return batch, self._encoded[key]

    def _labelled(self, source: Tensor, validation: Tensor, target: Tensor) -> Features:
        data = self.data
        labelled = source, data.labels, validation, data.validation_labels
        return Features(*labelled, target, self.weights, data.classes)


class Stage(Component, metaclass=ABCMeta):
    """One step of a fit. An option typed `Stage` or `list[Stage]` takes other stages."""

    uses_target = True

    @abstractmethod
    def run(self, state: State) -> State:
        """A new state. The given one and its networks stay as they are, for other candidates.

        torch's generator is seeded for each stage. A resumed fit runs the stage again.
        """


class Fitted(Stage, nn.Module):
    """A stage that becomes a part of each network, and is saved as its tensors."""

    def keep(self, **tensors: Tensor) -> None:
        """Store what `fit` found. Gradient descent may later change an `nn.Parameter`."""
        for name, tensor in tensors.items():
            if hasattr(self, name):
                delattr(self, name)
            if isinstance(tensor, nn.Parameter):
                self.register_parameter(name, tensor)
            else:
                self.register_buffer(name, tensor)

    def _load_from_state_dict(self, saved: Any, prefix: str, *others: Any) -> None:
        # The data decided the tensors' shapes, so a new instance has none to copy into.
        own = {name.removeprefix(prefix): saved[name] for name in saved if name.startswith(prefix)}
        new = [name for name in own if "." not in name and not hasattr(self, name)]
        self.keep(**{name: torch.empty_like(own[name]) for name in new})
        super()._load_from_state_dict(saved, prefix, *others)


class Transform(Fitted):
    """A map of features between the encoder and the heads, fitted on both domains."""

    moves_source = True
    """If not, it only maps the target onto the source, and may follow the training of the heads."""

    @abstractmethod
    def fit(self, features: Features) -> None: ...

    @abstractmethod
    def forward(self, features: Tensor, target: bool) -> Tensor:
        """Map rows of the target or, if `target` is false, of the source. New rows are targets."""

    def run(self, state: State) -> State:
        networks = []
        for network in state.networks:
            (fitted := deepcopy(self)).fit(state.features(network))
            networks.append(network.replaced(transforms=[*network.transforms, fitted]))
        return replace(state, networks=networks)


class FittedHead(Fitted, Head):
    """A head that is solved for on the source's features, and replaces a network's heads."""

    uses_target = False

    @abstractmethod
    def fit(self, features: Features) -> None:
        """Learn from `source`, `labels` and `weights`. `forward` then gives logits."""

    def setup(self, features: int, classes: int) -> None:
        """The sizes come from `fit`."""

    def shares(self, features: Features) -> Tensor:
        """The class shares that `fit` trains under. A head that balances classes overrides it."""
        counts = features.labels.bincount(features.weights, features.classes)
        return counts / counts.sum()

    def run(self, state: State) -> State:
        networks = []
        for network in state.networks:
            (fitted := deepcopy(self)).fit(features := state.features(network))
            networks.append(network.replaced(heads=[fitted], calibrations=[]))
        shares = self.shares(features) if features.classes else None
        return replace(state, networks=networks, shares=shares)


class Calibration(Fitted):
    """A map of logits, fitted last on the validation rows and the unlabelled target."""

    needs_classes = True
    new_rows: int | None = None
    """If set, `fit` gets one source row, and only so many target rows if those must be encoded."""

    @abstractmethod
    def fit(self, logits: Features, shares: Tensor | None) -> None:
        """`shares` are the class shares that the heads were trained under."""

    @abstractmethod
    def forward(self, logits: Tensor, target: bool) -> Tensor:
        """Map the [rows, width] logits of target rows or, if `target` is false, of source rows."""

    def run(self, state: State) -> State:
        networks, seen = [], state
        if self.new_rows is not None:
            rows = len(state.data.target) if state.is_encoded else self.new_rows
            seen = state.sampled(rows, source=1)
        for network in state.networks:
            (fitted := deepcopy(self)).fit(seen.logits(network), state.shares)
            networks.append(network.replaced(calibrations=[*network.calibrations, fitted]))
        return replace(state, networks=networks)
