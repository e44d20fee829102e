"""What the checks need to know about a component, whatever its kind."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from hypothesis.strategies import SearchStrategy, sampled_from
from torch import Tensor


class ContractError(AssertionError):
    """A component breaks its contract."""


class UncheckableError(ContractError):
    """A component refuses the synthetic input on which it would be checked."""


class SkippedCheckWarning(UserWarning):
    """A rule was not run, or ran on a stand-in."""


def expect(holds: object, message: str) -> None:
    if not holds:
        raise ContractError(message)


def expect_close(first: Tensor, second: Tensor, message: str, tolerance: float = 1e-5) -> None:
    """`message` has a place for each of the two values."""
    first, second = first.detach().double(), second.detach().double()
    close = first.shape == second.shape and torch.allclose(first, second, tolerance, tolerance)
    expect(close, message.format(*map(abridged, (first, second))))


def through_json(state: Any) -> Any:
    """The state as a saved run would give it back."""
    try:
        return json.loads(json.dumps(state))
    except TypeError as error:
        raise ContractError(f"its state cannot be saved as JSON: {error}") from None


def abridged(value: Tensor) -> str:
    numbers = [f"{number:.6g}" for number in value.detach().flatten()[:4].tolist()]
    return numbers[0] if value.numel() == 1 else f"[{', '.join(numbers)}, ...]"


@dataclass(frozen=True)
class Rule:
    """One thing that must hold for a component."""

    name: str
    body: Callable[[Any, Any], None]
    """Takes the contract and one input, and raises if the rule is broken."""
    inputs: Literal["drawn", "drawn and degenerate", "fixed", "typical", "once"] = "drawn"
    """Hypothesis draws inputs before the typical ones. `fixed` are the degenerate and the typical
    ones. With `once`, the body gets None."""
    skipped: str = ""
    """Why the rule is not run, if it is not."""


class Contract(ABC):
    """The rules for one kind of component, and the inputs on which they are tried."""

    def __init__(self, build: Callable[[], Any]) -> None:
        self.build = build
        self.properties = set(getattr(build(), "properties", ()))

    @abstractmethod
    def rules(self) -> list[Rule]: ...

    @abstractmethod
    def typical(self) -> list[Any]:
        """Inputs with no ties or zeros, where a loss with kinks is still smooth."""

    def strategy(self) -> SearchStrategy[Any]:
        return sampled_from(self.typical())

    def degenerate(self) -> list[Any]:
        """Inputs on which values and gradients are most likely to overflow or be undefined."""
        return []

    def exemption(self, name: str) -> str:
        """The reason to skip a rule, if the component declares the property `name`."""
        return f'it declares "{name}"' if name in self.properties else ""
