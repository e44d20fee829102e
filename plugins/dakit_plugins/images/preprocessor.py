"""The preprocessor of an image backbone."""

from typing import Any

import numpy as np

import dakit
from dakit.hub import Checkpoint, Pretrained

PATH, DIGEST, DISTORTION = "path", "digest", "distortion"
"""The entries of `Batch.host`. The last is the seed of a strong augmentation, or 0 for none."""

FAMILIES = ("dinov2", "dinov2_with_registers", "resnet", "vit")
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


class ImagePaths(dakit.Preprocessor):
    """Hands on where each image is, so that no pixels are held.

    The run keeps the model's configuration and colour statistics, so it loads with no download.
    """

    def __init__(self, checkpoint: Checkpoint, size: int, tuned: bool) -> None:
        self.checkpoint, self.size, self.tuned = checkpoint, size, tuned
        self.pretrained: Pretrained | None = None
        """The model that each group starts from; None once a run is opened."""

    def fit(self, corpus: dakit.Corpus) -> None:
        self.pretrained, settings = self.load()
        self.load_state({"config": self.pretrained.config(), **settings})

    def load(self) -> tuple[Pretrained, dict[str, Any]]:
        """The model, with the size and the colour statistics of its input."""
        checkpoint = self.checkpoint
        config = checkpoint.load("AutoConfig")
        if config.model_type not in FAMILIES or config.num_channels != 3:
            raise dakit.UserError(
                f"{checkpoint.name} is not a DINOv2, ResNet or ViT for colour images. "
                "Choose a model such as facebook/dinov2-small."
            )
        if self.size % (patch := getattr(config, "patch_size", 1)):
            raise dakit.UserError(
                f"{checkpoint.name} reads patches of {patch} pixels. Set the encoder's size to a "
                f"multiple of that, such as {self.size + -self.size % patch}."
            )
        asked = checkpoint.settings("preprocessor_config.json")
        settings = {name: asked.get(name) or usual for name, usual in _IMAGENET.items()}
        if asked.get("do_normalize") is False:
            settings = {"image_mean": [0.0], "image_std": [1.0]}
        model, key = checkpoint.load_model(), [self.size, self.tuned]
        return Pretrained.cached(model, checkpoint.version(), key), {"size": self.size, **settings}

    def __call__(self, rows: dakit.Rows) -> dakit.Batch:
        host = {
            PATH: np.array(rows.columns["paths"], object),
            DIGEST: np.array(rows.columns["digests"], object),
            DISTORTION: np.zeros(len(rows), np.int64),
        }
        return dakit.Batch(dakit.Segments(np.ones(len(rows))), host=host)

    def state(self) -> dict[str, Any]:
        return self.fitted

    def load_state(self, state: dict[str, Any]) -> None:
        self.fitted = state
