"""A trained model: all that prediction needs, and how a run folder stores it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch import nn

from dakit.data.labels import Classes
from dakit.interfaces.batch import Batch
from dakit.interfaces.network import Network, Preprocessor, View
from dakit.interfaces.policies import Predictor
from dakit.interfaces.rows import Kind, Rows
from dakit.recipe.blocks import read_block
from dakit.recipe.schema import Architecture
from dakit.recipe.validation import validate
from dakit.training.folder import MANIFEST, RECIPE, RunFolder
from dakit.training.hardware import choose_device, keep_freed_memory, map_on_cores
from dakit.training.preparation import build_head
from dakit.utils.errors import UserError
from dakit.utils.files import replacing

WEIGHTS = "model.safetensors"
SETTINGS = "model.json"
_PREPROCESSOR = "preprocessor."
_ROWS_A_CHUNK = 20_000


class Model(nn.Module):
    def __init__(
        self,
        architecture: Architecture,
        kind: Kind,
        classes: Classes,
        preprocessor: Preprocessor,
        predictor: Predictor,
        networks: Sequence[Network],
    ) -> None:
        super().__init__()
        self.architecture, self.kind, self.classes = architecture, kind, classes
        self.preprocessor, self.predictor = preprocessor, predictor
        self.networks = list(networks)
        self.groups = nn.ModuleList(networks)

    def batches(self, rows: Rows) -> Iterator[Batch]:
        device = next(self.parameters()).device
        for chunk in rows.chunks(_ROWS_A_CHUNK):
            yield self.preprocessor(chunk).to(device)

    def probabilities(self, rows: Rows) -> NDArray[np.float32]:
        """[rows, classes]"""
        found = self._by_chunk(
            rows,
            self.networks,
            lambda views: self.predictor(torch.cat([view.head_logits for view in views])),
        )
        return torch.cat([torch.empty(0, len(self.classes)), *found]).numpy()

    def features(self, rows: Rows, groups: int | None = None) -> NDArray[np.float32]:
        """[rows, width]: the features of all kept groups, or of the first few, side by side."""
        found = self._by_chunk(
            rows,
            self.networks[:groups],
            lambda views: torch.cat([view.features for view in views], 1),
        )
        return torch.cat(found).numpy()

    def _by_chunk(
        self, rows: Rows, networks: Sequence[Network], combine: Callable[[list[View]], torch.Tensor]
    ) -> list[torch.Tensor]:
        @torch.no_grad()
        def one(chunk: Batch) -> torch.Tensor:
            return combine([network(chunk) for network in networks]).cpu()

        found = list[torch.Tensor]()
        with ExitStack() as stack:
            for network in networks:
                stack.enter_context(network.evaluating())
            for batch in self.batches(rows):
                on_cpu = batch.layout.device.type == "cpu"
                found += (map_on_cores if on_cpu else map)(one, batch.chunks())
        return found

    def save(self, folder: RunFolder, sample: Batch) -> None:
        """`sample` is any prepared row, on which the encoder's width is measured."""
        tensors, plain = dict(self.state_dict()), {}
        for name, value in self.preprocessor.state().items():
            if isinstance(value, torch.Tensor):
                tensors[_PREPROCESSOR + name] = value
            else:
                plain[name] = value
        # Copies, since safetensors refuses tensors that share memory.
        copies = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}
        with replacing(folder.file(WEIGHTS)) as draft:
            draft.write_bytes(save(copies))
        settings = {
            "kind": self.kind,
            "labels": self.classes.names,
            "groups": len(self.networks),
            "features": self.networks[0].infer(sample).features.shape[1],
            "preprocessor": plain,
        }
        folder.write_json(SETTINGS, settings)

    @classmethod
    def load(cls, path: Path, device: str = "auto") -> Self:
        """Needs the plugins of the encoder, head and predictor, and none that only trained."""
        keep_freed_memory()
        folder = RunFolder(path)
        with folder.reading(MANIFEST):
            folder.manifest()
        if not folder.file(WEIGHTS).exists() and not folder.finished:
            raise UserError(f"{path} is unfinished. Repeat its train command with --resume.")
        with folder.reading(RECIPE) as file:
            block = read_block(file).only(Architecture.model_fields)
            architecture = validate(Architecture, block, str(file))
        with folder.reading(WEIGHTS) as file:
            tensors = load_file(file)
        with folder.reading(SETTINGS):
            model = cls._untrained(architecture, folder.read_json(SETTINGS), tensors)
        with folder.reading(WEIGHTS):
            model.load_state_dict(tensors)
        return model.to(choose_device(device)).eval()

    @classmethod
    def _untrained(
        cls, architecture: Architecture, settings: dict[str, Any], tensors: dict[str, torch.Tensor]
    ) -> Self:
        """Takes the preprocessor's share out of `tensors`."""
        names = [name for name in tensors if name.startswith(_PREPROCESSOR)]
        state = {name.removeprefix(_PREPROCESSOR): tensors.pop(name) for name in names}
        preprocessor = architecture.encoder.build().preprocessor()
        preprocessor.load_state(settings["preprocessor"] | state)
        classes = Classes(tuple(settings["labels"]))
        networks = []
        for _ in range(settings["groups"]):
            encoder = architecture.encoder.build()
            encoder.setup(preprocessor)
            sizes = settings["features"], len(classes)
            heads = [build_head(architecture, *sizes) for _ in range(architecture.heads)]
            networks.append(Network(encoder, heads))
        predictor = architecture.predictor.build()
        predictor.setup(torch.ones(len(classes), dtype=torch.long))
        return cls(architecture, settings["kind"], classes, preprocessor, predictor, networks)
