"""Pixels to the bytes of a file."""

import io
from typing import Any

from PIL import Image

from subitize.photo.png import to_png

_SETTINGS: dict[str, dict[str, Any]] = {
    "jpg": {"format": "JPEG", "quality": 92},
    # `exact` stops the encoder from filling transparent pixels with colours of its own.
    "webp": {"format": "WEBP", "quality": 92, "method": 2, "exact": True},
}
_LONGEST_SIDE = {"jpg": 65500, "webp": 16383}


def encode(image: Image.Image, format: str) -> bytes:
    """The image as "png", "jpg" or "webp"."""
    if format == "png":
        return to_png(image)
    if max(image.size) > (limit := _LONGEST_SIDE[format]):
        raise ValueError(f"{format} holds at most {limit} pixels a side; write png instead")
    if format == "jpg" and image.mode == "RGBA":
        if image.getchannel("A").getextrema()[0] != 255:
            raise ValueError("JPEG cannot hold this photo's transparency; write png or webp")
        image = image.convert("RGB")
    file = io.BytesIO()
    image.save(file, **_SETTINGS[format])
    return file.getvalue()
