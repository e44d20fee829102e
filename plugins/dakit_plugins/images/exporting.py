"""How an export reads images, and the images on which it is checked."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import dakit
from dakit_plugins.images.decoding import DATA_URL, UnreadableError, as_data_url, content_of, decode

# Few images at a time keep a layer's states in the processor's cache.
_IMAGES_A_BATCH = 2


def read_images(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    cells = map(dakit.cell_text, table["image"])
    paths = [c if c.startswith(DATA_URL) else folder / Path(c.strip()).expanduser() for c in cells]
    return {"paths": list(map(str, paths))}


def pixel_batches(rows: Mapping[str, Any], size: int) -> Iterator[tuple[Any, dict[str, Any]]]:
    """`pixels` are [rows, size, size, 3] RGB bytes: each image stretched to a square."""
    paths = rows["paths"]
    for start in range(0, len(paths), _IMAGES_A_BATCH):
        numbers = range(start, min(start + _IMAGES_A_BATCH, len(paths)))
        yield numbers, {"pixels": np.stack([_square(paths[row], row, size) for row in numbers])}


def _square(path: str, row: int, size: int) -> Any:
    try:
        image = decode(content_of(path), size)
    except UnreadableError as error:
        raise dakit.UserError(f"Row {row + 1} cannot be predicted: the image {error}.") from error
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC))


def varied_images() -> list[str]:
    """Data URLs of blurred blots in several sizes, modes and formats."""
    random, urls = np.random.default_rng(0), []
    for blots, size, mode, format in [
        (3, (30, 50), "RGB", "PNG"),
        (8, (1000, 900), "RGB", "JPEG"),
        (20, (224, 224), "L", "JPEG"),
        (6, (120, 40), "RGBA", "PNG"),
        (40, (160, 160), "P", "GIF"),
    ]:
        image = Image.fromarray(random.integers(256, size=(blots, blots, 4), dtype=np.uint8))
        urls.append(as_data_url(image.resize(size).convert(mode), format))
    return urls
