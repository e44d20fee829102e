"""Sends metrics to TensorBoard, through the `tensorboard` extra."""

from functools import cached_property
from typing import Any

import dakit


class TensorBoard(dakit.Callback):
    """Writes each step's losses and weights, and each epoch's selector scores, under `folder`."""

    def __init__(self, folder: str = "tensorboard") -> None:
        dakit.require_extra("tensorboard", "tensorboard", "The callback tensorboard")
        self.folder, self.steps = folder, 0

    @cached_property
    def writer(self) -> Any:
        from torch.utils.tensorboard import SummaryWriter

        # A resumed fit repeats its earlier lines, which then replace those already written.
        return SummaryWriter(self.folder, purge_step=0)

    def on_metrics(self, metrics: dict[str, Any]) -> None:
        self.steps += "step" in metrics
        scores = {f"group {n}": score for n, score in enumerate(metrics.get("selector", ()), 1)}
        for family in ("losses", "weights", "selector"):
            for name, value in (
                scores if family == "selector" else metrics.get(family, {})
            ).items():
                self.writer.add_scalar(f"{family}/{name}", value, self.steps)

    def on_end(self) -> None:
        if self.steps:
            self.writer.close()
