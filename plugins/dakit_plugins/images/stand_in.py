"""What takes a pretrained image backbone's place in a check."""

from typing import Any

from dakit.hub import Pretrained, tiny_model
from dakit_plugins.images.preprocessor import ImagePaths


class StandInPaths(ImagePaths):
    """Gives a tiny, untrained ViT, and caches nothing."""

    def load(self) -> tuple[Pretrained, dict[str, Any]]:
        settings = {"size": 8, "image_mean": [0.5], "image_std": [0.5]}
        return tiny_model("vit", image_size=8, patch_size=4, initializer_range=0.2), settings
