"""The interface through which a fit is watched."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dakit.interfaces.component import Component
from dakit.interfaces.network import Network


@dataclass(frozen=True)
class Status:
    """Where a fit stands. The total assumes that no stage stops early."""

    label: str
    steps: int
    total_steps: int
    networks: Sequence[Network]
    """The networks in training. Read them, and change nothing."""


class Callback(Component):
    """Watches a fit, and has no effect on its result."""

    def on_step(self, status: Status) -> None:
        """Runs after each step of gradient descent."""

    def on_metrics(self, metrics: dict[str, Any]) -> None:
        """Receives each line of `history.jsonl`, in order; steps arrive in bursts.

        A resumed fit first repeats the lines from before its break.
        """

    def on_end(self) -> None:
        """Runs when the fit ends, even in an error."""
