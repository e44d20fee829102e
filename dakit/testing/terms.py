"""The contract of loss terms."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import torch
from hypothesis.strategies import SearchStrategy
from torch import Tensor

from dakit.interfaces.terms import Alignment, Auxiliary, Term
from dakit.testing import strategies
from dakit.testing.calls import Call, ModuleContract
from dakit.testing.common import module_rules
from dakit.testing.contract import (
    ContractError,
    Rule,
    UncheckableError,
    abridged,
    expect,
    expect_close,
)
from dakit.testing.fake_step import FakeStep
from dakit.testing.strategies import Domains
from dakit.training.isolation import isolated
from dakit.utils.errors import UserError, suggest


@dataclass
class TermCall(Call):
    fake: Any = None

    def blocks(self) -> dict[str, dict[str, Tensor]]:
        in_source = torch.arange(len(self.fake.batch)) < self.fake.sources
        masks = {
            name: self.fake.batch.layout.spread(in_source) if name == "token states" else in_source
            for name in self.inputs
        }
        return super().blocks() | {
            "the source rows": {name: mask[:, None] for name, mask in masks.items()},
            "the target rows": {name: ~mask[:, None] for name, mask in masks.items()},
        }


class TermContract(ModuleContract):
    def __init__(self, build: Callable[[], Term]) -> None:
        super().__init__(build)
        self.term = build()
        self.shape: tuple[int, int] | None = None

    def strategy(self) -> SearchStrategy[Domains]:
        return strategies.domains(self.term.min_rows)

    def typical(self) -> list[Domains]:
        random, cases = torch.Generator().manual_seed(0), []
        for extra, scale in (((2, 4), 1.0), ((4, 2), 0.2), ((3, 3), 5.0)):
            rows = [self.term.min_rows + more for more in extra]
            shapes = [(n, width) for width in (6, 3) for n in rows]
            cases.append(
                Domains(*(scale * torch.randn(s, generator=random).double() for s in shapes))
            )
        return cases

    def degenerate(self) -> list[Domains]:
        rows = max(self.term.min_rows, 2)
        zeros, ones = torch.zeros(rows, 2).double(), torch.ones(rows, 2).double()
        spread = torch.arange(2.0 * rows).double().view(rows, 2)
        confident = torch.tensor([[1000.0, -1000.0]]).double().repeat(rows, 1)
        return [
            Domains(zeros, zeros, zeros, zeros),
            Domains(ones, ones, zeros, zeros),
            Domains(spread, spread, spread, spread),
            Domains(spread, ones, confident, confident),
            Domains(spread * 100, ones * -100, confident, -confident),
        ]

    def prepare(self, case: Domains, dtype: torch.dtype = torch.float64, seed: int = 0) -> TermCall:
        term, fake = self._set_up(case, dtype, seed)

        def advance() -> None:
            step = fake.step()
            with torch.no_grad():
                term.after_step(step)
                term.after_epoch(step.progress)

        others = [lambda: term.adversary_forward(fake.step())] * bool(term.own_adversary())
        advance()
        return TermCall(term, fake.inputs, lambda: term(fake.step()), advance, others, fake)

    def _set_up(self, case: Domains, dtype: torch.dtype, seed: int) -> tuple[Term, FakeStep]:
        """With the first numbers of groups and heads that the term accepts."""
        for shape in [self.shape] if self.shape else product((2, 1), (1, 2, 3)):
            torch.default_generator.manual_seed(0)
            fake = FakeStep(case, dtype, *shape)
            torch.default_generator.manual_seed(seed)
            term = self.build()
            try:
                term.setup(fake.setup())
            except UserError as error:
                refusal = error
            else:
                self.shape = shape
                return term.to(dtype), fake
        raise UncheckableError(f"it cannot be checked on synthetic features, since it {refusal}")

    def value(self, case: Domains) -> Tensor:
        return self.prepare(case).run()

    def rules(self) -> list[Rule]:
        return [
            Rule("scalar", scalar),
            Rule("gradients reach", gradients_reach, "once"),
            Rule("row order", row_order, skipped=self.exemption("order-dependent")),
            Rule("padding", padding, "typical"),
            Rule("known properties", known, "once"),
            *(Rule(name, CLAIMS[name]) for name in CLAIMS if name in self.properties),
            *module_rules(self),
        ]


def term_value(term: Term, case: Domains) -> Tensor:
    """A term's loss on drawn input, after `setup` under a fixed seed. The term is not changed."""
    with isolated("cpu"):
        return TermContract(lambda: deepcopy(term)).value(case)


def scalar(contract: TermContract, case: Domains) -> None:
    value = contract.value(case)
    expect(isinstance(value, Tensor), f"the loss is a {type(value).__name__}, not a tensor")
    expect(value.dim() == 0, f"the loss has the shape {list(value.shape)}; reduce it to a scalar")
    expect(
        value.requires_grad,
        "the loss cannot be back-propagated; where there is nothing to learn, return a zero that "
        "depends on the input",
    )


def gradients_reach(contract: TermContract, _: None) -> None:
    reached = set()
    for case in contract.typical():
        call = contract.prepare(case)
        gradients, fake = call.gradients(call.run()), call.fake
        by_row = gradients["features"].abs().sum(1) + gradients["logits"].abs().sum(1)
        by_row += fake.batch.layout.sum(gradients["token states"].abs().sum(1))
        sides = {"source": by_row[: fake.sources], "target": by_row[fake.sources :]}
        reached |= {side for side, sizes in sides.items() if sizes.any()}
    wanted = {"target" if contract.term.uses_target else "source"}
    if isinstance(contract.term, Alignment | Auxiliary):
        wanted.add("source")
    if "one-sided" in contract.properties and reached:
        return
    expect(
        wanted <= reached,
        f"no gradient reaches the {' or the '.join(sorted(wanted - reached))} rows; is something "
        'detached? If that is meant, add "one-sided" to its properties',
    )


def row_order(contract: TermContract, case: Domains) -> None:
    sizes, value = (len(case.source), len(case.target)), contract.value(case)
    cause = "rows are treated by their place; is a mean or covariance taken over the wrong axis?"
    if sizes[0] != sizes[1]:
        cause = f"with {sizes[0]} source and {sizes[1]} target rows, are rows dropped or paired up?"
    for turns in ((1, 0), (0, 1)):
        call = contract.prepare(case)
        source, target = np.split(call.fake.order, [sizes[0]])
        call.fake.order = np.concatenate([np.roll(source, turns[0]), np.roll(target, turns[1])])
        message = "the loss is {}, and {} with the rows in another order: " + cause
        expect_close(value, call.run(), message + ' If that is meant, declare "order-dependent"')


def padding(contract: TermContract, case: Domains) -> None:
    call = contract.prepare(case)
    call.fake.wide_padding = True
    message = "the loss is {}, and {} with more padding; mask what `layout.pad` adds"
    expect_close(contract.value(case), call.run(), message)


def known(contract: TermContract, _: None) -> None:
    names = [*CLAIMS, *EXEMPTIONS]
    if unknown := contract.properties.difference(names):
        name = min(unknown)
        raise ContractError(f"it declares the unknown property {name!r}; {suggest(name, names)}")


def _swapped(case: Domains) -> Domains:
    return Domains(case.target, case.source, case.target_logits, case.source_logits)


def symmetric(contract: TermContract, case: Domains) -> None:
    message = "it claims to be symmetric, but gives {}, and {} with the domains swapped"
    expect_close(contract.value(case), contract.value(_swapped(case)), message)


def antisymmetric(contract: TermContract, case: Domains) -> None:
    message = "it claims to be antisymmetric, but gives {}, and minus {} with the domains swapped"
    expect_close(contract.value(case), -contract.value(_swapped(case)), message)


def non_negative(contract: TermContract, case: Domains) -> None:
    value = contract.value(case)
    expect(value >= -1e-9, f"it claims to be non-negative, but gives {abridged(value)}")


def zero_on_equal(contract: TermContract, case: Domains) -> None:
    value = contract.value(replace(case, target=case.source, target_logits=case.source_logits))
    # Loose enough for the small constant that keeps a root's gradient finite.
    message = "it claims to be zero on equal input, but gives {} with the source as both domains"
    expect_close(value, torch.zeros(()), message, tolerance=5e-3)


def _invariant(change: Callable[[Tensor], Tensor], how: str) -> Callable[[Any, Any], None]:
    def check(contract: TermContract, case: Domains) -> None:
        changed = replace(case, source=change(case.source), target=change(case.target))
        message = f"it claims not to change when both domains are {how}, but goes from {{}} to {{}}"
        expect_close(contract.value(case), contract.value(changed), message, tolerance=1e-4)

    return check


def _rotated(rows: Tensor) -> Tensor:
    random = torch.randn(rows.shape[1], rows.shape[1], generator=torch.Generator().manual_seed(0))
    return rows @ torch.linalg.qr(random.double()).Q


CLAIMS = {
    "symmetric": symmetric,
    "antisymmetric": antisymmetric,
    "non-negative": non_negative,
    "zero-on-equal": zero_on_equal,
    "shift-invariant": _invariant(lambda x: x + 1 + torch.arange(x.shape[1]), "shifted"),
    "rotation-invariant": _invariant(_rotated, "rotated"),
    "scale-invariant": _invariant(lambda x: x * 4, "scaled"),
}
EXEMPTIONS = ("custom-gradient", "one-sided", "order-dependent")
