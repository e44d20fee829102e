"""A torch module that is set up to run on one input, and the contracts that make one."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from dakit.testing.contract import Contract


@dataclass
class Call:
    """A component that is set up and ready to run on one input."""

    module: nn.Module
    inputs: dict[str, Tensor]
    compute: Callable[[], Tensor]
    advance: Callable[[], object] = lambda: None
    """Takes the component through the hooks that follow a step and an epoch."""
    others: Sequence[Callable[[], Tensor]] = ()
    """Further values that must be finite, such as an adversary's loss."""

    def run(self, seed: int = 0, output: int = 0) -> Tensor:
        """The component's value or, from `output` 1 on, one of the `others`."""
        torch.default_generator.manual_seed(seed)
        return (self.compute, *self.others)[output]()

    @property
    def leaves(self) -> dict[str, Tensor]:
        """The inputs and parameters that can have a gradient."""
        weights = {f"parameter {name}": p for name, p in self.module.named_parameters()}
        return {name: x for name, x in (self.inputs | weights).items() if x.requires_grad}

    def blocks(self) -> dict[str, dict[str, Tensor]]:
        """Named parts of the leaves that could each have a gradient of the wrong sign, as masks."""
        return {"the inputs and weights": dict.fromkeys(self.leaves, torch.tensor(True))}

    def gradients(self, value: Tensor) -> dict[str, Tensor]:
        if not value.requires_grad:
            return {name: torch.zeros_like(leaf) for name, leaf in self.leaves.items()}
        found = torch.autograd.grad(value, list(self.leaves.values()), materialize_grads=True)
        return dict(zip(self.leaves, found, strict=True))


class ModuleContract(Contract):
    """The contract of a component that gradient descent trains."""

    @abstractmethod
    def prepare(self, case: Any, dtype: torch.dtype = torch.float64, seed: int = 0) -> Call:
        """A new instance, set up under the seed."""
