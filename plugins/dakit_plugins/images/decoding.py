"""From a path or a data URL to an upright RGB image, and back to a data URL."""

import hashlib
import io
from base64 import b64decode, b64encode
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

import dakit

DATA_URL = "data:image/"
MAX_PIXELS, MAX_BYTES = 80_000_000, 500_000_000
# Pillow would hand some other formats, such as EPS, to another program.
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")


class UnreadableError(Exception):
    """Its message completes "the image ..."."""


def content_of(location: str) -> bytes:
    try:
        if location.startswith(DATA_URL):
            return b64decode(location.partition(",")[2])
        if not (path := Path(location)).is_file():
            raise UnreadableError("is missing")
        if path.stat().st_size > MAX_BYTES:
            raise UnreadableError(f"is larger than {MAX_BYTES:,} bytes")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise UnreadableError("cannot be opened") from error


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def decode(content: bytes, side: int) -> Image.Image:
    """The first frame, on white where it is transparent. `side` is the size that will be needed."""
    too_large = UnreadableError(f"has more than {MAX_PIXELS:,} pixels")
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            # A large JPEG can be decoded at a fraction of its size, and of the cost.
            image.draft(None, (2 * side, 2 * side))
            return _as_rgb(ImageOps.exif_transpose(image))
    except UnreadableError:
        raise
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise UnreadableError(f"is not in a known format ({', '.join(FORMATS)})") from error
    # Pillow's decoders raise many types for a damaged file.
    except Exception as error:
        raise UnreadableError("is damaged or cut short") from error


def load(location: str, digest: str, side: int) -> Image.Image:
    """An image that was readable, and had this digest, when its rows were read."""
    try:
        if digest_of(content := content_of(location)) != digest:
            raise UnreadableError("has changed")
        return decode(content, side)
    except UnreadableError as error:
        raise dakit.UserError(
            f"The image {location[:300]} {error} since it was first read. "
            "Leave the images as they are until the command ends, and repeat it."
        ) from error


def as_data_url(image: Image.Image, format: str) -> str:
    image.save(content := io.BytesIO(), format)
    return f"{DATA_URL}{format.lower()};base64,{b64encode(content.getvalue()).decode()}"


def _as_rgb(image: Image.Image) -> Image.Image:
    # Pillow's own conversion would clip these deeper greys at 255.
    if image.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        image = Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
