"""Property tests for components: `check_component(MyLoss)` runs the whole contract."""

from dakit.utils.errors import require_extra

require_extra("hypothesis", "testing", "dakit.testing")

from dakit.testing import strategies
from dakit.testing.contract import ContractError, SkippedCheckWarning
from dakit.testing.runner import Check, check_component, checks_for, parametrize_with_checks
from dakit.testing.terms import term_value

__all__ = [
    "Check",
    "ContractError",
    "SkippedCheckWarning",
    "check_component",
    "checks_for",
    "parametrize_with_checks",
    "strategies",
    "term_value",
]
