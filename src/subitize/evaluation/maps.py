"""Masks and saliency maps, however they were saved. Their pixels are data: no profile applies."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subitize.errors import DataError
from subitize.grids import Bools
from subitize.photo.opening import decoding, open_image

Levels: TypeAlias = NDArray[np.uint8]
"""A map from 0 to 255, (height, width)."""

_GREY = 32  # how far JPEG lets the channels of a grey pixel drift apart
_FEW = 16  # so few levels or colours number objects, and do not grade them


def read_mask(path: Path) -> Bools:
    """True above 128, which is PASCAL-S's rule, or above 0 in a mask of labels such as 0/1."""
    levels = to_levels(read_values(path))
    return levels > (0 if levels.max() < _FEW else 128)


def read_values(path: Path) -> NDArray[Any]:
    """One number a pixel, at the file's own depth. A cut-out gives its alpha."""
    if path.suffix.lower() == ".npy":
        return _read_array(path)
    with decoding(str(path)), path.open("rb") as file:
        image = open_image(file)
        image.load()
    if image.has_transparency_data:
        alpha = np.asarray(image.convert("RGBA").getchannel("A"))
        if alpha.min() < 255:
            return alpha
    if image.mode == "L" or image.mode[0] in "IF":
        return np.asarray(image)
    if image.mode in ("1", "LA"):
        return np.asarray(image.convert("L"))
    return _from_colours(image.convert("RGB"), path)


def to_levels(values: NDArray[Any]) -> Levels:
    """Floats run from 0 to 1, and integers over 8 or 16 bits."""
    if values.dtype == np.uint8:
        return values
    top, limit = values.max(), 1 if values.dtype.kind == "f" else 2**16 - 1
    if not (values.min() >= 0 and top <= limit):
        raise DataError(f"this map must lie in 0..{limit}, not {values.min():g}..{top:g}")
    if values.dtype.kind == "f":
        return (values * 255 + 0.5).astype(np.uint8)
    two_valued = top <= 255 and np.isin(values, (0, top)).all()
    return (values if two_valued else values >> 8).astype(np.uint8)


def _from_colours(image: Image.Image, path: Path) -> Levels:
    red, green, blue = (np.asarray(channel, np.int16) for channel in image.split())
    if max(np.abs(red - green).max(), np.abs(red - blue).max()) <= _GREY:
        return np.asarray(image.convert("L"))
    if image.getcolors(_FEW) is None:
        raise DataError(f"{path}: a colour picture, not a mask or a grey map")
    return ((red | green | blue) > 0) * np.uint8(255)


def _read_array(path: Path) -> NDArray[Any]:
    try:
        values = np.load(path).squeeze()
    except (ValueError, EOFError) as error:
        raise DataError(f"{path}: not a NumPy array of numbers") from error
    if values.ndim != 2 or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise DataError(f"{path}: a map must be finite numbers in rows and columns")
    if values.dtype == bool:
        return values * np.uint8(255)
    in_a_byte = values.dtype.kind != "f" and values.min() >= 0 and values.max() <= 255
    return values.astype(np.uint8) if in_a_byte else values
