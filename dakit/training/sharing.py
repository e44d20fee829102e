"""Lets the runs of a comparison train a source-only stage that they have in common once."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

import torch
from filelock import FileLock

from dakit.interfaces.network import Network
from dakit.interfaces.step import TrainingData
from dakit.recipe.schema import Recipe
from dakit.training.folder import CHECKPOINT, HISTORY, RunFolder
from dakit.utils.digest import digest
from dakit.utils.files import replacing

# The checkpoint goes last, since it marks a copy as whole.
_FILES = (HISTORY, CHECKPOINT)


class SharedStage:
    """A run's files as they stood at the end of a stage. Hold `lock` while using them."""

    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path, self.lock = path, FileLock(path / ".lock")

    @property
    def trained(self) -> bool:
        return (self.path / CHECKPOINT).exists()

    def copy_to(self, run: RunFolder) -> None:
        _copy(self.path, run.path)

    def copy_from(self, run: RunFolder) -> None:
        _copy(run.path, self.path)


def shared_stages(
    home: Path, recipe: Recipe, networks: Sequence[Network], data: TrainingData
) -> list[SharedStage]:
    """One for each of the opening stages that do not read the target. `networks` are untrained."""
    if len(recipe.stages) < 2 or recipe.stages[0].adapts:
        return []
    tensors = [data.labels, data.validation_labels]
    for batch in (data.source, data.validation):
        tensors += [batch.layout.sizes, *batch.tokens.values(), *batch.rows.values()]
    tensors += [tensor for network in networks for tensor in network.state_dict().values()]
    content = hashlib.sha256()
    for tensor in tensors:
        content.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    settings = recipe.model_dump(mode="json", exclude={"description", "data"})
    stages, found = settings.pop("stages"), []
    for count, stage in enumerate(recipe.stages, 1):
        if stage.adapts:
            break
        key = digest(content.hexdigest(), data.source_sizes, settings, stages[:count])
        found.append(SharedStage(home / key[:16]))
    return found


def _copy(source: Path, destination: Path) -> None:
    for name in _FILES:
        with replacing(destination / name) as draft:
            shutil.copyfile(source / name, draft)
