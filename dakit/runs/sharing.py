"""Finds the source-only stages that the runs of a comparison can train once."""

import hashlib
from itertools import takewhile
from pathlib import Path

import torch

from dakit.interfaces.stages import State
from dakit.recipe.schema import Descent, Recipe
from dakit.runs.job import code_digests
from dakit.utils.digest import digest


def shared_stages(home: Path, recipe: Recipe, start: State) -> list[Path]:
    """A folder for each opening stage that reads no target, named by all that shapes it."""
    data = start.data
    opening = list(takewhile(lambda s: isinstance(s, Descent) and not s.adapts, recipe.stages))
    if len(recipe.stages) < 2 or not opening:
        return []
    tensors = [data.labels, data.validation_labels]
    for batch in (data.source, data.validation):
        tensors += [batch.layout.sizes, *batch.tokens.values(), *batch.rows.values()]
    for network in start.networks:
        # Not the state dict, which lacks tables such as the word vectors.
        tensors += [*network.parameters(), *network.buffers()]
    content = hashlib.sha256()
    for tensor in tensors:
        content.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    settings = recipe.model_dump(
        mode="json", exclude={"description", "data", "stages", "callbacks"}
    )
    common = content.hexdigest(), data.source_sizes, data.corpus.training[0].fingerprint, settings
    found = []
    for count in range(1, len(opening) + 1):
        own = recipe.model_copy(update={"stages": opening[:count]})
        stages = [stage.dump() for stage in own.stages]
        found.append(home / digest(common, stages, code_digests(own))[:16])
    return found
