"""Adds the format of the encoder's own library, where all that follows the encoder is linear."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from dakit.export.checking import Agreement, Sample
from dakit.export.graph import Tail
from dakit.interfaces.export import NativeFormat, part_name
from dakit.training.model import Model
from dakit.utils.errors import UserError

_STEP = 1e-4
_TRIALS = 200
_MOST_ROWS = 200


def add_native(native: NativeFormat, model: Model, samples: Sequence[Sample], folder: Path) -> str:
    """Returns a sentence for the user: how to use the files, or why there are none."""
    before = set(folder.iterdir())
    try:
        layer = _as_one_layer(model, samples[0])
        advice = native.write(folder, layer, model.task.classes)
        for sample in samples:
            _check(native, model, sample, folder)
    except UserError as error:
        for path in set(folder.iterdir()) - before:
            path.unlink()
        return f"There are no files for {native.name}: {error}"
    return advice


@torch.no_grad()
def _as_one_layer(model: Model, sample: Sample) -> nn.Linear:
    """The linear layer that gives the logits, or the numbers, that the model's tail does."""
    networks = model.networks
    if len({network.encoder for network in networks}) > 1:
        raise UserError(f"this model blends {len(networks)} encoders.")
    tail = deepcopy(Tail(model)).double().eval()

    def outputs(features: Tensor) -> Tensor:
        return tail(*[features] * len(networks))

    seen = torch.cat(
        [networks[0].encode(b) for r in sample.rows for b in model.batches(r)]
    ).double()
    centre, classes = seen.mean(0), model.task.has_classes
    near = outputs(torch.cat([centre[None], centre + _STEP * torch.eye(len(centre))]))
    if classes:
        near = near.log() - near.log().mean(1, keepdim=True)
    layer = nn.Linear(len(centre), near.shape[1], dtype=torch.float64)
    layer.weight.copy_((near[1:] - near[0]).T / _STEP)
    layer.bias.copy_(near[0] - layer.weight @ centre)
    random = torch.Generator().manual_seed(0)
    noise = torch.randn(_TRIALS, len(centre), generator=random) * seen.std(0)
    trials = torch.cat([seen, centre + noise * torch.linspace(0, 10, _TRIALS)[:, None]])
    found = layer(trials).softmax(1) if classes else layer(trials)
    if not Agreement.of("", outputs(trials).numpy(), found.numpy(), model.task).within_rounding:
        parts = [p for n in networks for p in (*n.transforms, *n.heads, *n.calibrations)]
        names = ", ".join(dict.fromkeys(map(part_name, parts)))
        blend = ", in a blend" * (sum(len(network.heads) for network in networks) > 1)
        raise UserError(f"what follows the encoder ({names}{blend}) is not one linear layer.")
    return layer


def _check(native: NativeFormat, model: Model, sample: Sample, folder: Path) -> None:
    rows = sample.rows[0].take(range(min(len(sample.rows[0]), _MOST_ROWS)))
    found = native.outputs(folder, rows)
    if (kept := ~np.isnan(found).any(1)).any():
        expected = sample.expected[: len(rows)]
        agreement = Agreement.of(sample.name, expected[kept], found[kept], model.task)
        if not agreement.within_rounding:
            raise UserError(f"they would not predict as the model does. Of {agreement}.")
