"""What a term is told before training and at each step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from torch import Tensor

from dakit.interfaces.batch import Batch
from dakit.interfaces.component import Component
from dakit.interfaces.network import Head, Network, View
from dakit.interfaces.rows import Corpus
from dakit.interfaces.task import Task
from dakit.utils.errors import UserError

NEEDS_CLASSES = "classes, and this task has none"


@dataclass(frozen=True)
class Progress:
    """How far the current stage has come."""

    step: int
    steps_per_epoch: int
    epochs: int

    @property
    def epoch(self) -> float:
        """Epochs done, with the fraction of the current one."""
        return self.step / self.steps_per_epoch

    @property
    def fraction(self) -> float:
        return self.epoch / self.epochs


class Schedule(Component, ABC):
    """A number that changes as a stage goes on."""

    warmup: float = 0.0
    """The epochs until it is at full strength. Selection waits for them."""

    @abstractmethod
    def __call__(self, progress: Progress) -> float: ...


@dataclass(frozen=True)
class TrainingData:
    """All the rows of a run, as tensors. There is no field for target labels."""

    classes: int
    """0 for a task without classes."""
    source: Batch
    labels: Tensor
    validation: Batch
    validation_labels: Tensor
    target: Batch
    """Empty if the recipe does not adapt."""
    source_sizes: Sequence[int] = ()
    """How many of the source rows come from each of several sources, in order."""
    class_names: Sequence[str] = ()
    corpus: Corpus = field(default_factory=lambda: Corpus(()))
    """Its `training` holds the source and the target as they were read."""
    task: Task | None = None
    """The fitted task. Only the synthetic data of a component's check has none."""

    @property
    def outputs(self) -> int:
        """How many numbers a head gives for a row."""
        return self.task.width if self.task else self.classes


@dataclass(frozen=True)
class Setup:
    """The sizes and parts with which a term will work."""

    data: TrainingData
    network: Network
    sample: View
    """A few source rows through the network."""
    groups: int
    batch_size: int
    new_head: Callable[[], Head]
    """Builds one more head of the recipe's type."""
    trained: bool = True
    """Whether an earlier stage has trained the network."""
    epochs: int = 1
    shares: Tensor | None = None
    """The class shares in which source rows are drawn, if they are known."""

    @property
    def features(self) -> int:
        return self.sample.features.shape[1]

    @property
    def classes(self) -> int:
        self.require(self.data.classes, NEEDS_CLASSES)
        return self.data.classes

    def require(self, met: object, what: str) -> None:
        """Refuse the recipe before training, saying that the term needs `what`."""
        if not met:
            raise UserError(f"needs {what}")


@dataclass
class Step:
    """One group's view of a training step."""

    both: View
    """The source rows, then the target rows, from one forward pass."""
    labels: Tensor
    """The source rows' labels: class numbers or, in regression, standardised values."""
    progress: Progress
    network: Network
    """Call it to run another batch through this group."""
    peers: Sequence["Step"] = ()
    """The other groups' views of the same rows."""
    logged: dict[str, Tensor] = field(default_factory=dict)

    @cached_property
    def source(self) -> View:
        return self._halves[0]

    @cached_property
    def target(self) -> View:
        return self._halves[1]

    @cached_property
    def _halves(self) -> tuple[View, View]:
        return self.both.split(len(self.labels))

    def by_domain(self, rows: Tensor) -> Sequence[Tensor]:
        """A tensor with an entry for each row of `both`, as the source's and the target's."""
        return rows.split_with_sizes([len(self.labels), len(rows) - len(self.labels)])

    def log(self, name: str, value: Tensor) -> None:
        """Add a scalar to the history, beside the term's value."""
        self.logged[name] = value.detach().to(self.labels.device, non_blocking=True)
