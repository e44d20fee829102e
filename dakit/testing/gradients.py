"""Compares a component's gradient with finite differences.

Code may stop gradients on purpose, with `detach`, `item` or `no_grad`. The gradient is therefore
compared with two functions: the code with the stopped values *held* as they were, and the code as
it is, *live*. Stopping can also build a wrong gradient that agrees with the held function, as
`2 * loss.detach() - loss` does, and the live function exposes that.
"""

from contextlib import nullcontext
from dataclasses import dataclass
from math import isclose
from typing import Any

import torch
from torch import Tensor

from dakit.testing.calls import ModuleContract
from dakit.testing.constants import HeldConstants
from dakit.testing.contract import expect

Direction = dict[str, Tensor]

_SMALL_STEP, _LARGE_STEP = 1e-6, 1.5
_TOLERANCE = 1e-3
_IF_MEANT = 'if that is meant, as in a gradient reversal, add "custom-gradient" to its properties'


@dataclass
class _Function:
    """One output of a component on one input, as a scalar function of its inputs and weights."""

    contract: ModuleContract
    case: Any
    output: int

    def __post_init__(self) -> None:
        call = self.contract.prepare(self.case)
        with HeldConstants() as self.constants:
            values = call.run(output=self.output)
        self.random = torch.Generator().manual_seed(0)
        self.mix = 1 + torch.rand(values.shape, generator=self.random, dtype=values.dtype)
        if not values.dim():
            self.mix.fill_(1)
        total = (values * self.mix).sum()
        self.value, self.gradient = float(total.detach()), call.gradients(total)
        self.blocks = call.blocks()
        # The rounding error of a finite difference, with room to spare.
        self.noise = 1e-8 * (1 + float((values.detach() * self.mix).abs().sum()))

    def random_direction(self) -> Direction:
        return {
            name: torch.randn(each.shape, generator=self.random, dtype=each.dtype)
            for name, each in self.gradient.items()
        }

    def claimed_slope(self, direction: Direction) -> float:
        return sum(float((self.gradient[name] * direction[name]).sum()) for name in direction)

    def change(self, direction: Direction, step: float, held: bool) -> float:
        call = self.contract.prepare(self.case)
        with torch.no_grad():
            for name in direction:
                call.leaves[name].add_(direction[name], alpha=step)
        with HeldConstants(self.constants) if held else nullcontext():
            values = call.run(output=self.output)
        return float((values.detach() * self.mix).sum()) - self.value

    def slope(self, direction: Direction, held: bool) -> float:
        up, down = (self.change(direction, step, held) for step in (_SMALL_STEP, -_SMALL_STEP))
        return (up - down) / (2 * _SMALL_STEP)

    def agree(self, first: float, second: float) -> bool:
        return isclose(first, second, rel_tol=_TOLERANCE, abs_tol=self.noise)


def gradient_is_right(contract: ModuleContract, _: None) -> None:
    cases = contract.typical()
    for output in range(1 + len(contract.prepare(cases[0]).others)):
        functions = [_Function(contract, case, output) for case in cases]
        stopped = [function for function in functions if not _matches_live(function)]
        for function in stopped:
            _check_held(function)
            _check_not_rescaled(function)
        if stopped and not stopped[0].mix.dim():
            _check_downhill(functions)


def _matches_live(function: _Function) -> bool:
    direction = function.random_direction()
    return function.agree(function.claimed_slope(direction), function.slope(direction, held=False))


def _check_held(function: _Function) -> None:
    direction = function.random_direction()
    claimed, found = function.claimed_slope(direction), function.slope(direction, held=True)
    expect(
        function.agree(claimed, found),
        f"its gradient gives the slope {claimed:.6g}, and finite differences {found:.6g}; "
        + _IF_MEANT,
    )


def _check_not_rescaled(function: _Function) -> None:
    """Finds `c * x + (1 - c) * x.detach()`, which keeps x and multiplies its gradient by c."""
    direction = function.random_direction()
    live = function.slope(direction, held=False)
    if function.agree(live, 0):
        return
    factor = function.claimed_slope(direction) / live
    held = function.change(direction, _LARGE_STEP, held=True)
    if function.agree(factor, 1) or function.agree(held, 0):
        return
    at_output = isclose(held, factor * function.change(direction, _LARGE_STEP, False), rel_tol=1e-5)
    at_input = isclose(held, function.change(direction, factor * _LARGE_STEP, False), rel_tol=1e-5)
    # At the input, a factor between 0 and 1 is also what a running mean gives.
    expect(
        not (at_output or (at_input and not 0 < factor < 1)),
        f"its gradient is {factor:.4g} times what finite differences give; {_IF_MEANT}",
    )


def _check_downhill(functions: list[_Function]) -> None:
    """Stopping may bend a loss's gradient, but a step against it must not always raise the loss."""
    for block in functions[0].blocks:
        rises = []
        for function in functions:
            masks = function.blocks[block]
            direction = {name: function.gradient[name] * masks[name] for name in masks}
            if (length := function.claimed_slope(direction) ** 0.5) > function.noise:
                unit = {name: each / length for name, each in direction.items()}
                least = max(_TOLERANCE * length, function.noise)
                rises.append(function.slope(unit, held=False) < -least)
        expect(
            not (rises and all(rises)),
            f"its gradient for {block} has the wrong sign: by finite differences, descending on it "
            f"raises the loss; {_IF_MEANT}",
        )
