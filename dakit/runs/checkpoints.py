"""Keeps a fit's checkpoints in its run folder, and shares finished stages between runs."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from io import BytesIO
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from dakit.runs.folder import CHECKPOINTS, RunFolder
from dakit.training.trainer import Checkpoints

# An epoch's checkpoint is left out if saving would take more than this share of the time.
_SHARE_OF_TIME = 0.03


class FolderCheckpoints(Checkpoints):
    def __init__(self, folder: RunFolder, stages: int, shared: Sequence[Path] = ()) -> None:
        """`shared` has a folder for each opening stage that other runs have in common."""
        self.folder, self.stages, self.shared = folder, stages, list(map(RunFolder, shared))
        self._due = 0.0

    def holding(self, index: int) -> AbstractContextManager[object]:
        if index >= len(self.shared):
            return super().holding(index)
        self.shared[index].path.mkdir(parents=True, exist_ok=True)
        return FileLock(self.shared[index].path / ".lock")

    def load(self, index: int) -> dict[str, Any] | None:
        for folder in (*self.shared[index : index + 1], self.folder):
            with folder.reading(_name(index)) as path:
                if path.exists():
                    return torch.load(path, "cpu", weights_only=True)
        return None

    def save(self, index: int, state: Callable[[], dict[str, Any]], done: bool) -> None:
        start, needed_later = (
            time.monotonic(),
            done and (index + 1 < self.stages or index < len(self.shared)),
        )
        if start < self._due and not needed_later:
            return
        # Through memory, since torch reports a full disk as a RuntimeError with no cause.
        torch.save(state(), content := BytesIO())
        folder = self.shared[index] if done and index < len(self.shared) else self.folder
        folder.write_bytes(_name(index), content.getvalue())
        self._due = start + (time.monotonic() - start) / _SHARE_OF_TIME


def _name(index: int) -> str:
    return CHECKPOINTS.replace("*", f"-{index + 1}")
