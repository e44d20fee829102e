"""What the checks need to know about a component, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import torch
from hypothesis.strategies import SearchStrategy
from torch import Tensor, nn


class ContractError(AssertionError):
    """A component breaks its contract."""


class UncheckableError(ContractError):
    """A term refuses the made-up features on which it would be checked."""


def expect(holds: object, complaint: str) -> None:
    if not holds:
        raise ContractError(complaint)


def expect_close(first: Tensor, second: Tensor, complaint: str, slack: float = 1e-5) -> None:
    """`complaint` has a place for each of the two values."""
    first, second = first.detach().double(), second.detach().double()
    close = first.shape == second.shape and torch.allclose(first, second, slack, slack)
    expect(close, complaint.format(*map(shown, (first, second))))


def shown(value: Tensor) -> str:
    numbers = [f"{number:.6g}" for number in value.detach().flatten()[:4].tolist()]
    return numbers[0] if value.numel() == 1 else f"[{', '.join(numbers)}, ...]"


@dataclass
class Trial:
    """A component that is set up and ready to run on one input."""

    module: nn.Module
    inputs: dict[str, Tensor]
    compute: Callable[[], Tensor]
    advance: Callable[[], object] = lambda: None
    """Takes the component through the hooks that follow a step and an epoch."""
    others: Collection[Callable[[], Tensor]] = ()
    """Further values that must be finite, such as an adversary's loss."""

    def run(self, seed: int = 0) -> Tensor:
        torch.manual_seed(seed)
        return self.compute()

    @property
    def leaves(self) -> dict[str, Tensor]:
        """The inputs and parameters that can have a gradient."""
        weights = {f"parameter {name}": p for name, p in self.module.named_parameters()}
        return {name: x for name, x in (self.inputs | weights).items() if x.requires_grad}

    def gradients(self, value: Tensor) -> dict[str, Tensor]:
        if not value.requires_grad:
            return {name: torch.zeros_like(leaf) for name, leaf in self.leaves.items()}
        found = torch.autograd.grad(value, list(self.leaves.values()), materialize_grads=True)
        return dict(zip(self.leaves, found, strict=True))


Body = Callable[[Any, Any], None]
"""Takes a subject and one input, and raises if a rule is broken."""


@dataclass(frozen=True)
class Rule:
    name: str
    body: Body
    inputs: str = "drawn"
    """`drawn` by Hypothesis after the fixed ones; only the `typical` ones; or `once`, with none."""


class Subject(ABC):
    def __init__(self, build: Callable[[], Any]) -> None:
        self.build = build
        self.properties = set(getattr(build(), "properties", ()))

    @abstractmethod
    def rules(self) -> list[Rule]:
        """Those of its kind, beside the common ones."""

    @abstractmethod
    def strategy(self) -> SearchStrategy[Any]: ...

    @abstractmethod
    def typical(self) -> list[Any]:
        """Inputs with no ties or zeros, where a loss with kinks is still smooth."""

    def degenerate(self) -> list[Any]:
        """Inputs on which values and gradients are most likely to overflow or be undefined."""
        return []

    @abstractmethod
    def trial(self, case: Any, dtype: torch.dtype = torch.float64, seed: int = 0) -> Trial: ...
