"""A stage's history: every term and applied weight by step, and the selector's scores by epoch."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from dakit.interfaces.callbacks import Callback
from dakit.training.updates import Record
from dakit.utils.errors import UserError

# Reading a value waits for the device, so values are read for many steps at once.
_STEPS_A_FLUSH = 50


class History:
    def __init__(self, callbacks: Sequence[Callback] = ()) -> None:
        self.callbacks = callbacks
        self.lines: list[dict[str, Any]] = []
        self._pending: list[tuple[dict[str, Any], dict[str, list[torch.Tensor]]]] = []

    def add_step(self, stage: int, record: Record) -> None:
        place = {"stage": stage, "epoch": int(record.progress.epoch) + 1}
        line = place | {"step": record.progress.step + 1, "weights": record.weights}
        self._pending.append((line, record.values))
        if len(self._pending) >= _STEPS_A_FLUSH:
            self.flush()

    def add_epoch(self, stage: int, epoch: int, scores: list[float]) -> None:
        self.extend([{"stage": stage, "epoch": epoch, "selector": scores}])

    def flush(self) -> None:
        """Pass on the pending steps, and stop the run at the first value that is not finite."""
        pending, self._pending = self._pending, []
        tensors = [value for _, values in pending for each in values.values() for value in each]
        numbers = iter(torch.stack(tensors).tolist() if tensors else ())
        for line, values in pending:
            line["losses"] = {}
            for name, each in values.items():
                mean = line["losses"][name] = sum(next(numbers) for _ in each) / len(each)
                if not math.isfinite(mean):
                    raise diverged(f"The loss {name} is {mean} at step {line['step']}")
        self.extend([line for line, _ in pending])

    def extend(self, lines: Sequence[dict[str, Any]]) -> None:
        self.lines += lines
        for callback in self.callbacks:
            for line in lines:
                callback.on_metrics(line)


def diverged(symptom: str) -> UserError:
    return UserError(
        f"{symptom}, so training stopped; the last good checkpoint is kept. "
        "Lower train.optimizer.lr or the losses' weights, or set train.clip_norm."
    )
