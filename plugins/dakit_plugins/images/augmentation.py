"""Random changes to an image that keep its label. Each is decided by the generator it is given."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

_GREY = (127, 127, 127)
_WIDEST_CROP = 4 / 3
_CHANGES_AN_IMAGE = 2


def random_box(
    image: Image.Image, min_area: float, random: np.random.Generator
) -> tuple[float, float, float, float]:
    """A crop that holds about `min_area` of the image or more (Szegedy et al. 2015)."""
    area, stretch = random.uniform(min_area, 1), _WIDEST_CROP ** random.uniform(-1, 1)
    shares = np.sqrt([area * stretch, area / stretch]).clip(area, 1)
    left, top = random.uniform(0, 1 - shares) * image.size
    width, height = shares * image.size
    return left, top, min(left + width, image.width), min(top + height, image.height)


def _affine(image: Image.Image, *matrix: float) -> Image.Image:
    bilinear = Image.Resampling.BILINEAR
    return image.transform(image.size, Image.Transform.AFFINE, matrix, bilinear, fillcolor=_GREY)


# Each takes a strength between -1 and 1.
_CHANGES: list[Callable[[Image.Image, float], Image.Image]] = [
    lambda image, _: ImageOps.autocontrast(image),
    lambda image, _: ImageOps.equalize(image),
    lambda image, x: ImageEnhance.Brightness(image).enhance(1 + 0.8 * x),
    lambda image, x: ImageEnhance.Color(image).enhance(1 + x),
    lambda image, x: ImageEnhance.Contrast(image).enhance(1 + 0.8 * x),
    lambda image, x: ImageEnhance.Sharpness(image).enhance(1 + x),
    lambda image, x: ImageOps.posterize(image, round(8 - 4 * abs(x))),
    lambda image, x: ImageOps.solarize(image, round(256 * (1 - abs(x)))),
    lambda image, x: image.rotate(30 * x, Image.Resampling.BILINEAR, fillcolor=_GREY),
    lambda image, x: _affine(image, 1, 0.3 * x, 0, 0, 1, 0),
    lambda image, x: _affine(image, 1, 0, 0, 0.3 * x, 1, 0),
    lambda image, x: _affine(image, 1, 0, 0.3 * x * image.width, 0, 1, 0),
    lambda image, x: _affine(image, 1, 0, 0, 0, 1, 0.3 * x * image.height),
]


def distort(image: Image.Image, random: np.random.Generator) -> Image.Image:
    """RandAugment at a random strength, then Cutout, as in FixMatch (Sohn et al. 2020)."""
    for number in random.integers(len(_CHANGES), size=_CHANGES_AN_IMAGE):
        image = _CHANGES[number](image, random.uniform(-1, 1))
    side = int(random.integers(1, image.width // 2 + 2))
    left, top = random.integers(image.width - side + 1, size=2).tolist()
    image.paste(_GREY, (left, top, left + side, top + side))
    return image
