"""Finds a component's checks, runs them under Hypothesis, and words what broke."""

import warnings
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

from hypothesis import HealthCheck, Phase, given, settings

from dakit.interfaces.modality import Modality
from dakit.interfaces.network import Encoder, Head
from dakit.interfaces.stages import Stage
from dakit.interfaces.task import Task
from dakit.interfaces.terms import Term
from dakit.recipe.blocks import as_blocks
from dakit.recipe.specs import checking, construct, options_model
from dakit.recipe.validation import validate
from dakit.testing.contract import (
    Contract,
    ContractError,
    Rule,
    SkippedCheckWarning,
    UncheckableError,
)
from dakit.testing.modalities import ModalityContract
from dakit.testing.networks import EncoderContract, HeadContract
from dakit.testing.stages import StageContract
from dakit.testing.tasks import TaskContract
from dakit.testing.terms import TermContract
from dakit.training.isolation import isolated
from dakit.utils.errors import UserError

# A fitted head is both a stage and a head, and the first match counts.
CONTRACTS: dict[type, Any] = {
    Stage: StageContract,
    Term: TermContract,
    Encoder: EncoderContract,
    Head: HeadContract,
    Modality: ModalityContract,
    Task: TaskContract,
}
_SETTINGS = settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate, Phase.shrink],
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)


@dataclass(frozen=True)
class Check:
    """One rule for one component. Calling it raises `ContractError` if the rule is broken.

    If the rule is `skipped`, calling it gives a `SkippedCheckWarning`.
    """

    component: str
    contract: Contract
    rule: Rule

    def __str__(self) -> str:
        return f"{self.component}: {self.rule.name}"

    @property
    def skipped(self) -> str:
        """Why the rule is not run; empty if it is."""
        return self.rule.skipped

    def __call__(self) -> None:
        __tracebackhide__ = True
        if self.skipped:
            warnings.warn(f"{self}: not checked, since {self.skipped}", SkippedCheckWarning, 2)
            return
        with isolated("cpu"):
            try:
                self._run()
            except ContractError as error:
                # Without Hypothesis's own notes, which repeat the example.
                raise type(error)(str(error)) from error.__cause__

    def _run(self) -> None:
        inputs = self.rule.inputs
        if inputs == "once":
            self._try(None)
            return
        typical = self._guarded(self.contract.typical, "")
        if inputs in ("drawn", "drawn and degenerate"):
            _SETTINGS(given(self.contract.strategy())(lambda case: self._try(case)))()
        degenerate = inputs in ("fixed", "drawn and degenerate")
        for case in (*(self.contract.degenerate() if degenerate else ()), *typical):
            self._try(case)

    def _try(self, case: Any) -> None:
        example = "" if case is None else f"\n    Example: {case!r}"
        self._guarded(partial(self.rule.body, self.contract, case), example)

    def _guarded(self, work: Callable[[], Any], example: str) -> Any:
        try:
            return work()
        except ContractError as error:
            raise type(error)(f"{self}: {str(error).rstrip('.')}.{example}") from None
        except Exception as error:
            cause = f"it raises {type(error).__name__}: {error}"
            raise ContractError(f"{self}: {cause}.{example}") from error


def checks_for(component: Any, **options: Any) -> list[Check]:
    """The checks of a class, given options as a recipe would give them, or of an instance.

    They run on the component's `for_check` stand-in, and what it replaces is a skipped check.
    """
    cls = component if isinstance(component, type) else type(component)
    contract_type = next((c for base, c in CONTRACTS.items() if issubclass(cls, base)), None)
    if contract_type is None:
        kinds = ", ".join(base.__name__ for base in CONTRACTS)
        raise UserError(f"{cls.__name__} has no contract to check. These have one: {kinds}.")
    new: Callable[[], Any] = partial(deepcopy, component)
    if component is cls:
        checked = validate(options_model(cls), as_blocks(options, cls.__name__), cls.__name__)
        new = partial(construct, cls, checked)
    replaced: dict[str, None] = {}

    def build() -> Any:
        with checking() as skipped:
            stand_in = new().for_check(skipped)
        replaced.update(dict.fromkeys(skipped))
        return stand_in

    with isolated("cpu"):
        contract = contract_type(build)
    stand_ins = [Rule(name, lambda *_: None, skipped="a stand-in replaces it") for name in replaced]
    return [Check(cls.__name__, contract, rule) for rule in (*contract.rules(), *stand_ins)]


def check_component(component: Any, **options: Any) -> None:
    """Run every check, and raise one `ContractError` that lists those that fail.

    Each rule that is skipped gives a `SkippedCheckWarning`.
    """
    __tracebackhide__ = True
    run_checks(checks_for(component, **options))


def run_checks(checks: Iterable[Check]) -> None:
    __tracebackhide__ = True
    failures: list[ContractError] = []
    for check in checks:
        try:
            check()
        except UncheckableError:
            if not failures:
                raise
        except ContractError as error:
            failures.append(error)
            # One that cannot run at all would fail every other check in the same way.
            if error.__cause__ is not None:
                break
    if failures:
        raise ContractError("\n".join(map(str, failures))) from failures[-1].__cause__


def parametrize_with_checks(components: Iterable[Any]) -> Any:
    """A pytest mark that gives a test one `check` argument for each rule of each component."""
    import pytest

    checks = [
        pytest.param(check, marks=pytest.mark.skipif(bool(check.skipped), reason=check.skipped))
        for component in components
        for check in checks_for(component)
    ]
    return pytest.mark.parametrize("check", checks, ids=str)
