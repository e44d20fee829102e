"""The interfaces of loss terms. The trainer knows only `Term`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

from torch import Tensor, nn

from dakit.interfaces.component import Component
from dakit.interfaces.network import Network, View
from dakit.interfaces.step import Progress, Schedule, Setup, Step


class Adversary(nn.Module):
    """A module that a term trains against the encoder, in phases and with an optimiser of its own.

    It takes `steps` steps `order` each training step, on features that carry no gradient.
    With `fresh`, steps after the update see recomputed features. `lr` replaces the recipe's rate.
    """

    def __init__(
        self,
        module: nn.Module,
        *,
        order: Literal["before", "after"] = "after",
        steps: int = 1,
        fresh: bool = False,
        lr: float | None = None,
    ) -> None:
        super().__init__()
        self.module = module
        self.order, self.steps, self.fresh, self.lr = order, steps, fresh, lr

    def forward(self, inputs: Tensor) -> Tensor:
        return self.module(inputs)


class Term(Component, nn.Module, ABC):
    """A scalar to minimise. Its typed constructor is its recipe schema.

    All state that changes belongs in parameters or buffers, so that a run can resume.
    """

    properties: set[str] = set()
    """Claims about the loss, which `dakit.testing` checks."""
    uses_target = True
    """A recipe whose terms all say no is source-only."""
    min_rows = 1
    """The fewest rows a domain on which the loss is defined."""
    adversary: Adversary
    """Set it in `setup`, and define the adversary's loss, to have one trained."""

    def setup(self, setup: Setup) -> None:
        """Check what the term needs, and build layers and state."""

    def own_adversary(self) -> Adversary | None:
        """The `adversary`, if `setup` has set one."""
        return self.adversary if "adversary" in self._modules else None

    def schedules(self) -> list[Schedule]:
        """The schedules among the term's own options. Selection waits until they have warmed up."""
        return [value for value in vars(self).values() if isinstance(value, Schedule)]

    def before_stage(self) -> None:
        """Slow preparation, which checks and a resumed stage skip. Keep its result in buffers."""

    def seconds_before_stage(self) -> float:
        """About how long `before_stage` will take."""
        return 0.0

    @abstractmethod
    def forward(self, step: Step) -> Tensor: ...

    def adversary_forward(self, step: Step) -> Tensor:
        """What the adversary minimises."""
        raise NotImplementedError

    def after_step(self, step: Step) -> None:
        """Runs without gradients once all phases of a step are done."""

    def after_epoch(self, progress: Progress) -> None:
        """Runs without gradients before the epoch is scored."""

    def stand_in(self, network: Network) -> Network | None:
        """A network of the term's own, such as a teacher, that `predictor.use` may predict with."""
        return None


class Alignment(Term):
    """Compares the two domains' features."""

    @abstractmethod
    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        """Both are [rows, width]; the numbers of rows may differ."""

    def adversary_loss(self, source: Tensor, target: Tensor) -> Tensor:
        raise NotImplementedError

    def inputs(self, view: View) -> Tensor:
        """What is compared: one vector a row."""
        return view.features

    def forward(self, step: Step) -> Tensor:
        return self.loss(*step.by_domain(self.inputs(step.both)))

    def adversary_forward(self, step: Step) -> Tensor:
        return self.adversary_loss(*step.by_domain(self.inputs(step.both).detach()))


class PseudoLabel(Term):
    """Learns from predictions on unlabelled rows."""

    needs_classes = True

    @abstractmethod
    def loss(self, target: View, peers: Sequence[View]) -> Tensor:
        """`peers` are the other groups' views of the same rows."""

    def forward(self, step: Step) -> Tensor:
        return self.loss(step.target, [peer.target for peer in step.peers])


class Auxiliary(Term):
    """A side task on token states that needs no class labels, summed over the domains."""

    @abstractmethod
    def loss(self, view: View, domain: Literal["source", "target"]) -> Tensor: ...

    def forward(self, step: Step) -> Tensor:
        loss = self.loss(step.source, "source")
        return loss + self.loss(step.target, "target") if self.uses_target else loss
