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
from dakit.testing.scene import Scene
from dakit.testing.strategies import Domains
from dakit.testing.subject import (
    ContractError,
    Rule,
    Subject,
    Trial,
    UncheckableError,
    expect,
    expect_close,
    shown,
)
from dakit.utils.errors import UserError, suggest


@dataclass
class TermTrial(Trial):
    scene: Any = None


class TermSubject(Subject):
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
        sure = torch.tensor([[1000.0, -1000.0]]).double().repeat(rows, 1)
        return [
            Domains(zeros, zeros, zeros, zeros),
            Domains(ones, ones, zeros, zeros),
            Domains(spread, spread, spread, spread),
            Domains(spread, ones, sure, sure),
            Domains(spread * 100, ones * -100, sure, -sure),
        ]

    def trial(self, case: Domains, dtype: torch.dtype = torch.float64, seed: int = 0) -> TermTrial:
        term, scene = self._set_up(case, dtype, seed)

        def advance() -> None:
            step = scene.step()
            with torch.no_grad():
                term.after_step(step)
                term.after_epoch(step.progress)

        others = [lambda: term.adversary_forward(scene.step())] * hasattr(term, "adversary")
        advance()
        return TermTrial(term, scene.inputs, lambda: term(scene.step()), advance, others, scene)

    def _set_up(self, case: Domains, dtype: torch.dtype, seed: int) -> tuple[Term, Scene]:
        """With the first numbers of groups and heads that the term accepts."""
        for shape in [self.shape] if self.shape else product((2, 1), (1, 2, 3)):
            torch.manual_seed(0)
            scene = Scene(case, dtype, *shape)
            torch.manual_seed(seed)
            term = self.build()
            try:
                term.setup(scene.setup())
            except UserError as error:
                refusal = error
            else:
                self.shape = shape
                return term.to(dtype), scene
        raise UncheckableError(f"it cannot be checked on made-up features, since it {refusal}")

    def value(self, case: Domains) -> Tensor:
        return self.trial(case).run()

    def rules(self) -> list[Rule]:
        rules = [Rule("scalar", scalar), Rule("gradients reach", gradients_reach, "once")]
        if "order-dependent" not in self.properties:
            rules += [Rule("row order", row_order)]
        rules += [Rule("padding", padding, "typical"), Rule("known properties", known, "once")]
        return rules + [Rule(name, CLAIMS[name]) for name in CLAIMS if name in self.properties]


def term_value(term: Term, case: Domains) -> Tensor:
    """A term's loss on drawn input, after `setup` under a fixed seed. The term is not changed."""
    with torch.random.fork_rng():
        return TermSubject(lambda: deepcopy(term)).value(case)


def scalar(subject: TermSubject, case: Domains) -> None:
    value = subject.value(case)
    expect(isinstance(value, Tensor), f"the loss is a {type(value).__name__}, not a tensor")
    expect(value.dim() == 0, f"the loss has the shape {list(value.shape)}; reduce it to a scalar")
    expect(
        value.requires_grad,
        "the loss cannot be back-propagated; where there is nothing to learn, return a zero that "
        "depends on the input",
    )


def gradients_reach(subject: TermSubject, _: None) -> None:
    reached = set()
    for case in subject.typical():
        trial = subject.trial(case)
        gradients, scene = trial.gradients(trial.run()), trial.scene
        by_row = gradients["features"].abs().sum(1) + gradients["logits"].abs().sum(1)
        by_row += scene.batch.layout.sum(gradients["token states"].abs().sum(1))
        sides = {"source": by_row[: scene.sources], "target": by_row[scene.sources :]}
        reached |= {side for side, sizes in sides.items() if sizes.any()}
    wanted = {"target" if subject.term.uses_target else "source"}
    if isinstance(subject.term, Alignment | Auxiliary):
        wanted.add("source")
    if "one-sided" in subject.properties and reached:
        return
    expect(
        wanted <= reached,
        f"no gradient reaches the {' or the '.join(sorted(wanted - reached))} rows; is something "
        'detached? If that is meant, add "one-sided" to its properties',
    )


def row_order(subject: TermSubject, case: Domains) -> None:
    sizes, value = (len(case.source), len(case.target)), subject.value(case)
    cause = "rows are treated by their place; is a mean or covariance taken over the wrong axis?"
    if sizes[0] != sizes[1]:
        cause = f"with {sizes[0]} source and {sizes[1]} target rows, are rows dropped or paired up?"
    for turns in ((1, 0), (0, 1)):
        trial = subject.trial(case)
        source, target = np.split(trial.scene.order, [sizes[0]])
        trial.scene.order = np.concatenate([np.roll(source, turns[0]), np.roll(target, turns[1])])
        complaint = "the loss is {}, and {} with the rows in another order: " + cause
        expect_close(value, trial.run(), complaint + ' If that is meant, declare "order-dependent"')


def padding(subject: TermSubject, case: Domains) -> None:
    trial = subject.trial(case)
    trial.scene.wide_padding = True
    complaint = "the loss is {}, and {} with more padding; mask what `layout.pad` adds"
    expect_close(subject.value(case), trial.run(), complaint)


def known(subject: TermSubject, _: None) -> None:
    names = [*CLAIMS, *EXCUSES]
    for name in sorted(subject.properties.difference(names)):
        raise ContractError(f"it declares the unknown property {name!r}; {suggest(name, names)}")


def _swapped(case: Domains) -> Domains:
    return Domains(case.target, case.source, case.target_logits, case.source_logits)


def symmetric(subject: TermSubject, case: Domains) -> None:
    complaint = "it claims to be symmetric, but gives {}, and {} with the domains swapped"
    expect_close(subject.value(case), subject.value(_swapped(case)), complaint)


def antisymmetric(subject: TermSubject, case: Domains) -> None:
    complaint = "it claims to be antisymmetric, but gives {}, and minus {} with the domains swapped"
    expect_close(subject.value(case), -subject.value(_swapped(case)), complaint)


def non_negative(subject: TermSubject, case: Domains) -> None:
    value = subject.value(case)
    expect(value >= -1e-9, f"it claims to be non-negative, but gives {shown(value)}")


def zero_on_equal(subject: TermSubject, case: Domains) -> None:
    value = subject.value(replace(case, target=case.source, target_logits=case.source_logits))
    # Loose enough for the small constant that keeps a root's gradient finite.
    complaint = "it claims to be zero on equal input, but gives {} with the source as both domains"
    expect_close(value, torch.zeros(()), complaint, slack=5e-3)


def _invariant(change: Callable[[Tensor], Tensor], how: str) -> Callable[[Any, Any], None]:
    def check(subject: TermSubject, case: Domains) -> None:
        changed = replace(case, source=change(case.source), target=change(case.target))
        complaint = (
            f"it claims not to change when both domains are {how}, but goes from {{}} to {{}}"
        )
        expect_close(subject.value(case), subject.value(changed), complaint, slack=1e-4)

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
EXCUSES = ("custom-gradient", "one-sided", "order-dependent")
