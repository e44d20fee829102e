"""The base of encoders that start from a pretrained model, and may keep some of it frozen."""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dakit.interfaces.batch import Batch
from dakit.interfaces.network import Encoder
from dakit.utils.cache import RowCache, cache_folder
from dakit.utils.digest import digest
from dakit.utils.errors import UserError
from dakit.utils.precision import product_dtype

_FEATURE_BYTES, _STATE_BYTES = 128 << 20, 1 << 30
# A run may be a stranger's, and these settings could name code to fetch.
_UNSAFE = re.compile("^_|implementation|auto_map|kernel(?!_size)|quantization")


@dataclass(frozen=True)
class Pretrained:
    """A model of transformers as it was published, and what it has given for each row so far."""

    model: Any
    features: RowCache | None = None
    states: RowCache | None = None

    @classmethod
    def cached(cls, model: Any, version: str, settings: object) -> Self:
        """With caches. `settings` is all else that shapes a row's features, as plain data."""
        path = cache_folder() / "features-1" / f"{digest(version, settings)}.sqlite"
        return cls(model, RowCache(_FEATURE_BYTES, path), RowCache(_STATE_BYTES))

    def config(self) -> str:
        """What `PretrainedEncoder.adopt` needs to build the model again, as JSON."""
        return self.model.config.to_json_string(False)


class PretrainedEncoder(Encoder):
    """An encoder around a pretrained `model`, whose lowest `frozen` share of layers is fixed.

    The frozen part has no dropout and keeps its batch statistics, so that what it gives for a row
    can be cached. That must not depend on the other rows of the batch, even by rounding.
    """

    model: Any
    frozen: float
    width: int
    """The width of the features; set in `setup`."""

    def layers(self) -> Sequence[nn.Module]:
        """The model's layers, from the lowest; none if they share weights or form no one list."""
        lists = [module for module in self.model.modules() if isinstance(module, nn.ModuleList)]
        stacks = [each for each in lists if len(each) == self.model.config.num_hidden_layers]
        return list(stacks[0]) if len(stacks) == 1 else []

    def adopt(self, pretrained: Pretrained | None, config: str) -> None:
        """Copy the model or, in a run that is being opened, build one to load the weights into."""
        from transformers import AutoConfig, AutoModel

        if pretrained:
            self.model = deepcopy(pretrained.model)
        else:
            settings = {k: v for k, v in json.loads(config).items() if not _UNSAFE.search(k)}
            self.model = AutoModel.from_config(
                AutoConfig.for_model(**settings), trust_remote_code=False, dtype=torch.float32
            )
        self._frozen_at_first = self.frozen
        # An opened run may hold any weights, so it shares no features with other runs.
        self.feature_cache = pretrained.features if pretrained else RowCache(_FEATURE_BYTES)
        self.state_cache = pretrained.states if pretrained else None

    def freeze(self, share: float) -> None:
        """Fix that share of the layers, and all that comes before them. At 0 nothing is fixed."""
        modules, layers = list(self.model.modules()), self.layers()
        if 0 < share < 1 and not layers:
            raise UserError(
                f"A model of the family {self.model.config.model_type} has no single stack of "
                "layers, so a share of them cannot be frozen. Set `frozen` to 0 or 1."
            )
        self.frozen, self.frozen_layers = share, int(share * len(layers))
        if 0 < share < 1:
            modules = modules[: modules.index(layers[self.frozen_layers])]
        self._fixed = modules if share else []
        self._norms = [module for module in self._fixed if "Norm" in type(module).__name__]
        self.model.requires_grad_(True)
        for module in self._fixed:
            for parameter in module.parameters(recurse=False):
                parameter.requires_grad_(False)
        self.train(self.training)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in getattr(self, "_fixed", ()):
            module.training = False
        return self

    def _save_to_state_dict(self, saved: Any, prefix: str, keep_vars: bool) -> None:
        # A stage may have unfrozen layers, which the encoder's options do not tell.
        if self.frozen != self._frozen_at_first:
            saved[f"{prefix}frozen"] = torch.tensor(self.frozen, dtype=torch.float64)
        super()._save_to_state_dict(saved, prefix, keep_vars)

    def _load_from_state_dict(self, saved: Any, prefix: str, *others: Any) -> None:
        if (share := float(saved.pop(f"{prefix}frozen", self.frozen))) != self.frozen:
            self.freeze(share)
        super()._load_from_state_dict(saved, prefix, *others)

    def use_plain_attention(self) -> None:
        """For an export: torch's fused attention becomes more ONNX operators, and slower ones."""
        self.model.set_attn_implementation("eager")

    @property
    def being_adapted(self) -> bool:
        """Whether a method such as AdaBN or TENT is changing the frozen normalisation layers."""
        return any(
            norm.training or any(p.requires_grad for p in norm.parameters(recurse=False))
            for norm in self._norms
        )

    def cached_features(
        self, batch: Batch, contents: Iterable[bytes], compute: Callable[[Batch], Tensor]
    ) -> Tensor:
        """`compute(batch)`, run only on new rows. `contents` is all that it reads of each row."""
        assert self.feature_cache
        flat = self.recall(self.feature_cache, batch, contents, lambda new: compute(new).unbind())
        return flat.view(len(batch), self.width)

    @torch.no_grad()
    def recall(
        self,
        cache: RowCache,
        batch: Batch,
        contents: Iterable[bytes],
        compute: Callable[[Batch], Sequence[Tensor]],
        dtype: torch.dtype = torch.float32,
    ) -> Tensor:
        """The rows' results, end to end and flat. `compute` gives one for each row that is new."""

        def as_bytes(rows: list[int]) -> Iterable[bytes]:
            results = compute(batch.take(np.array(rows)))
            return [_bytes(result.to(dtype)).tobytes() for result in results]

        device = batch.layout.device
        norms = [tensor.flatten() for norm in self._norms for tensor in _floats(norm)]
        checksum = zlib.crc32(_bytes(torch.cat(norms)).data) if norms else 0
        context = f"{self.frozen_layers} {checksum} {product_dtype()} {device.type} ".encode()
        results = cache.results((context + content for content in contents), as_bytes)
        return torch.frombuffer(bytearray().join(results), dtype=dtype).to(device)


def _floats(module: nn.Module) -> list[Tensor]:
    tensors = [*module.parameters(recurse=False), *module.buffers(recurse=False)]
    return [tensor for tensor in tensors if tensor.is_floating_point()]


def _bytes(tensor: Tensor) -> NDArray[np.uint8]:
    return tensor.cpu().contiguous().view(torch.uint8).numpy()
