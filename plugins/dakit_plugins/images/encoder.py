"""A pretrained image backbone as an encoder."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from pydantic import Field
from torch import Tensor, nn

import dakit
from dakit import Share
from dakit.hub import Checkpoint, PretrainedEncoder
from dakit.nn import mixed_precision, use_tuned_layers
from dakit_plugins.images.augmentation import distort, random_box
from dakit_plugins.images.decoding import load
from dakit_plugins.images.exporting import pixel_batches
from dakit_plugins.images.preprocessor import DIGEST, DISTORTION, FAMILIES, PATH, ImagePaths
from dakit_plugins.images.workers import read_ahead

# A frozen pass is filled to its size, so on the CPU it is the smallest that runs at the full rate.
_FROZEN_IMAGES_A_PASS = {"cpu": 3}
_IMAGES_A_PASS = 32


class Backbone(PretrainedEncoder):
    """A DINOv2, ResNet or ViT, by hub name (at a `revision`) or folder, on `size` x `size` pixels.

    The lowest `frozen` share of its layers is not trained. At 1 each image's features are computed
    once and cached. Below 1, training sees random crops of at least `min_crop` of the area, half
    of them mirrored if `flip` is set. `tuned: false` runs transformers' own layers.
    """

    kinds = ("images",)

    def __init__(
        self,
        model: str = "facebook/dinov2-small",
        size: Annotated[int, Field(ge=8, le=2048)] = 224,
        frozen: Share = 1.0,
        revision: str | None = None,
        min_crop: Annotated[float, Field(gt=0, le=1)] = 0.6,
        flip: bool = False,
        tuned: bool = True,
    ) -> None:
        super().__init__()
        self.checkpoint, self.size, self.frozen = Checkpoint(model, revision), size, frozen
        self.min_crop, self.flip, self.tuned = min_crop, flip, tuned
        self.preprocessor_type = ImagePaths

    def identity(self) -> dict[str, str]:
        return self.checkpoint.identity()

    def for_check(self, skipped: list[str]) -> Self:
        from dakit_plugins.images.stand_in import StandInPaths

        if self.preprocessor_type is ImagePaths:
            skipped.append(f"the model {self.checkpoint.name}")
            self.preprocessor_type = StandInPaths
        return self

    def preprocessor(self) -> ImagePaths:
        return self.preprocessor_type(self.checkpoint, self.size, self.tuned)

    def setup(self, preprocessor: ImagePaths) -> None:
        fitted = preprocessor.fitted
        # A run may be a stranger's, and other families could name code or weights to fetch.
        if (family := json.loads(fitted["config"])["model_type"]) not in FAMILIES:
            raise dakit.UserError(f"This run's model is a {family}, which is no image backbone.")
        self.adopt(preprocessor.pretrained, fitted["config"])
        config, self.size = self.model.config, fitted["size"]
        self.width = config.hidden_sizes[-1] if family == "resnet" else config.hidden_size
        self.call_options = {"interpolate_pos_encoding": True} if family == "vit" else {}
        self.model.pooler = nn.Identity()
        self.mean: Tensor
        self.spread: Tensor
        for name, key in (("mean", "image_mean"), ("spread", "image_std")):
            self.register_buffer(name, 255.0 * torch.tensor(fitted[key]), persistent=False)
        if self.tuned:
            use_tuned_layers(self.model)
        self.freeze(self.frozen)

    def layers(self) -> Sequence[nn.Module]:
        if self.model.config.model_type == "resnet":
            return [layer for stage in self.model.encoder.stages for layer in stage.layers]
        return super().layers()

    def freeze(self, share: float) -> None:
        super().freeze(share)
        # Only pretraining uses it.
        for name, parameter in self.model.named_parameters():
            if name.endswith("mask_token"):
                parameter.requires_grad_(False)

    def perturb(self, batch: dakit.Batch) -> dakit.Batch:
        return replace(batch, host=batch.host | {DISTORTION: _seeds(len(batch))})

    def forward(self, batch: dakit.Batch) -> dakit.Encoding:
        if self.frozen < 1 or self.being_adapted:
            crops = _seeds(len(batch)) if self.training and self.frozen < 1 else None
            # In a training step, batch normalisation needs all the rows at once.
            size = len(batch) if self.training else _IMAGES_A_PASS
            return dakit.Encoding(
                torch.cat([*map(self._features, self._pixels(batch, size, crops))])
            )
        if not self.feature_cache or batch.host[DISTORTION].any():
            return dakit.Encoding(self._frozen_features(batch))
        digests = map(str.encode, batch.host[DIGEST])
        return dakit.Encoding(self.cached_features(batch, digests, self._frozen_features))

    def exportable(self, preprocessor: ImagePaths, kind: str) -> dakit.Exportable:
        self.use_plain_attention()
        return dakit.Exportable(_OnPixels(self), dakit.Script(pixel_batches, {"size": self.size}))

    @torch.no_grad()
    def _frozen_features(self, batch: dakit.Batch) -> Tensor:
        """Every pass has one shape, so that a row is rounded alike in any batch."""
        size = _FROZEN_IMAGES_A_PASS.get(batch.layout.device.type, _IMAGES_A_PASS)
        features = self.mean.new_empty(len(batch), self.width)
        for place, pixels in zip(features.split(size), self._pixels(batch, size), strict=True):
            filled = np.resize(pixels, (size, *pixels.shape[1:]))
            place.copy_(self._features(filled)[: len(pixels)])
        return features

    def _features(self, pixels: NDArray[np.uint8] | Tensor) -> Tensor:
        """The class token, or the mean of the last feature map."""
        inputs = (torch.as_tensor(pixels, device=self.mean.device) - self.mean) / self.spread
        with mixed_precision(inputs.device):
            states = self.model(inputs.permute(0, 3, 1, 2), **self.call_options).last_hidden_state
        # A copy, since a view would keep all the tokens in memory.
        pooled = states[:, 0].clone() if states.dim() == 3 else states.to(inputs.dtype).mean((2, 3))
        return pooled.to(inputs.dtype)

    def _pixels(
        self, batch: dakit.Batch, size: int, crops: NDArray[np.int64] | None = None
    ) -> Iterator[NDArray[np.uint8]]:
        """[images, height, width, 3], for `size` images at a time. `crops` are seeds."""
        host = batch.host
        crops = host[DISTORTION] if crops is None else crops
        rows = zip(host[PATH], host[DIGEST], crops, host[DISTORTION], strict=True)
        images = read_ahead(lambda row: self._image(*row), rows, torch.get_num_threads())
        while part := list(islice(images, size)):
            yield np.stack(part)

    def _image(self, path: str, digest: str, crop: int, distortion: int) -> NDArray[Any]:
        image, random = load(path, digest, self.size), np.random.default_rng([crop, distortion])
        box = random_box(image, self.min_crop, random) if crop else None
        image = image.resize((self.size, self.size), Image.Resampling.BICUBIC, box)
        if crop and self.flip and random.random() < 0.5:
            image = ImageOps.mirror(image)
        return np.asarray(distort(image, random) if distortion else image)


class _OnPixels(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, pixels: Tensor) -> Tensor:
        return self.backbone._features(pixels)


def _seeds(count: int) -> NDArray[np.int64]:
    """Drawn here from torch's generator, which a resumed run restores, and not on the workers."""
    return torch.randint(1, 2**62, [count], device="cpu").numpy()
