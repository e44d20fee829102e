"""Finds a component's checks, runs them under Hypothesis, and words what broke."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from hypothesis import HealthCheck, Phase, given, settings

from dakit.interfaces.network import Encoder, Head
from dakit.interfaces.terms import Term
from dakit.recipe.blocks import as_blocks
from dakit.recipe.specs import checking, construct, options_model
from dakit.recipe.validation import validate
from dakit.testing import common
from dakit.testing.networks import EncoderSubject, HeadSubject
from dakit.testing.subject import ContractError, Rule, Subject, UncheckableError
from dakit.testing.terms import TermSubject
from dakit.utils.errors import UserError

_SUBJECTS: dict[type, Any] = {Term: TermSubject, Encoder: EncoderSubject, Head: HeadSubject}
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
    """One rule for one component. Calling it raises `ContractError` if the rule is broken."""

    component: str
    subject: Subject
    rule: Rule

    def __str__(self) -> str:
        return f"{self.component}: {self.rule.name}"

    def __call__(self) -> None:
        __tracebackhide__ = True
        with torch.random.fork_rng(), torch.enable_grad():
            try:
                self._run()
            except ContractError as error:
                # Without Hypothesis's own notes, which repeat the example.
                raise type(error)(str(error)) from error.__cause__

    def _run(self) -> None:
        if self.rule.inputs == "once":
            self._try(None)
            return
        if self.rule.inputs == "drawn":
            _SETTINGS(given(self.subject.strategy())(lambda case: self._try(case)))()
        degenerate = self.subject.degenerate() if self.rule.body is common.finite else []
        for case in (*degenerate, *self.subject.typical()):
            self._try(case)

    def _try(self, case: Any) -> None:
        example = "" if case is None else f"\n    Example: {case!r}"
        try:
            self.rule.body(self.subject, case)
        except ContractError as error:
            raise type(error)(f"{self}: {error}.{example}") from None
        except Exception as error:
            cause = f"it raises {type(error).__name__}: {error}"
            raise ContractError(f"{self}: {cause}.{example}") from error


def _for_check(build: Callable[[], Any]) -> Any:
    with checking() as skipped:
        return build().for_check(skipped)


def checks_for(component: Any, **options: Any) -> list[Check]:
    """The checks of a class, given options as a recipe would give them, or of an instance."""
    cls = component if isinstance(component, type) else type(component)
    build: Callable[[], Any] = partial(deepcopy, component)
    if component is cls:
        checked = validate(options_model(cls), as_blocks(options, cls.__name__), cls.__name__)
        build = partial(_for_check, partial(construct, cls, checked))
    for interface, subject_type in _SUBJECTS.items():
        if issubclass(cls, interface):
            with torch.random.fork_rng():
                subject = subject_type(build)
            return [
                Check(cls.__name__, subject, rule) for rule in (*subject.rules(), *common.RULES)
            ]
    raise UserError(f"{cls.__name__} is no encoder, head or term, so it has no contract to check.")


def check_component(component: Any, **options: Any) -> None:
    """Run every check, and raise one `ContractError` that lists those that fail."""
    __tracebackhide__ = True
    failures: dict[str, ContractError] = {}
    for check in checks_for(component, **options):
        try:
            check()
        except UncheckableError:
            raise
        except ContractError as error:
            failures[str(check)] = error
            # One that cannot run at all would fail every other check in the same way.
            if error.__cause__ is not None:
                break
    if failures:
        cause = list(failures.values())[-1].__cause__
        raise ContractError("\n".join(map(str, failures.values()))) from cause


def parametrize_with_checks(components: Iterable[Any]) -> Any:
    """A pytest mark that gives a test one `check` argument for each rule of each component."""
    import pytest

    checks = [check for component in components for check in checks_for(component)]
    return pytest.mark.parametrize("check", checks, ids=str)
