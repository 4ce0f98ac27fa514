"""A photo from any source, decoded no larger and no sooner than it is needed."""

import io
import os
from functools import cached_property
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from subitize.errors import PhotoError
from subitize.photo import colour
from subitize.photo.opening import check_size, decoding, open_image

Size: TypeAlias = tuple[int, int]
"""Width and height."""
Box: TypeAlias = tuple[int, int, int, int]
"""Left, top, right and bottom; right and bottom lie just outside, as in a slice."""
Source: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | NDArray[Any]

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Photo:
    """Making one reads the header and keeps the encoded bytes, so the source may then go away."""

    def __init__(self, source: Source, name: str | None = None) -> None:
        self.name = os.fspath(source) if isinstance(source, str | os.PathLike) else name
        self._encoded: bytes | None = None
        self._kept: Image.Image | None = None
        if isinstance(source, bytes | bytearray | memoryview):
            source = io.BytesIO(source)
        if not isinstance(source, str | os.PathLike | Image.Image | np.ndarray):
            _check_file(source)
        with decoding(self.name):
            header = self._take(source)
        self.format = "JPEG" if header.format == "MPO" else header.format
        self.pixel_count = header.width * header.height
        self.has_alpha = header.has_transparency_data
        self._profile: bytes | None = header.info.get("icc_profile")
        # Only a JPEG can be decoded at a fraction of its size.
        self._scalable = self._encoded is not None and self.format == "JPEG"
        if self._scalable:
            sideways = 5 <= _orientation(header) <= 8
            self.size = (header.height, header.width) if sideways else header.size

    def _take(self, source: Source) -> Image.Image:
        """Keep the source's content, and return an image that describes it."""
        if isinstance(source, np.ndarray):
            return self._take(_from_array(source))
        if isinstance(source, Image.Image):
            check_size(*source.size)
            upright = _upright(source)
            self._kept = upright.copy() if upright is source else upright
            return source
        if isinstance(source, str | os.PathLike):
            with open(source, "rb") as file:
                return self._take(file)
        assert not isinstance(source, bytes)
        stream = source if getattr(source, "seekable", bool)() else io.BytesIO(source.read())
        header = open_image(stream)
        stream.seek(0)
        self._encoded = stream.read()
        return header

    @cached_property
    def size(self) -> Size:
        """Of the upright photo."""
        return self._decode().size

    def keep(self, side: int) -> None:
        """Decode now and hold the pixels: all, or of a JPEG enough for a square of this side."""
        self._kept = self._decode(side / min(self.size) if self._scalable else 1)
        if not self._scalable:
            self.size = self._kept.size

    def release(self) -> None:
        """Let go of pixels that can be decoded again."""
        if self._encoded is not None:
            self._kept = None

    def pixels(self, box: Box | None = None) -> Image.Image:
        """A new RGB or RGBA image of the photo, or of a box in it, at full size."""
        with decoding(self.name):
            # Always a copy: a decoder's own image stops working without its metadata.
            image = self._decode().crop(box)
        return colour.to_srgb(image, self._profile)

    def resized(
        self,
        size: Size,
        box: Box | None = None,
        resample: Image.Resampling = Image.Resampling.LANCZOS,
    ) -> Image.Image:
        """A new RGB or RGBA image of the photo, or of a box in it, stretched to `size`."""
        x0, y0, x1, y1 = box or (0, 0, *self.size)
        # A reduced JPEG rounds its size up. Spare detail keeps a box true to within a pixel.
        image = self._decode((1.5 if box else 1) * max(size[0] / (x1 - x0), size[1] / (y1 - y0)))
        sx, sy = image.width / self.size[0], image.height / self.size[1]
        region = (x0 * sx, y0 * sy, min(x1 * sx, image.width), min(y1 * sy, image.height))
        return colour.to_srgb(image.resize(size, resample, region, reducing_gap=3), self._profile)

    def thumbnail(self, side: int) -> Image.Image:
        """The whole photo, no larger than `side` in either direction."""
        return self.resized(self.thumbnail_size(side))

    def thumbnail_size(self, side: int) -> Size:
        scale = min(1, side / max(self.size))
        return max(1, round(self.size[0] * scale)), max(1, round(self.size[1] * scale))

    def visible(self) -> NDArray[np.bool_]:
        """Where a photo that has alpha is not fully transparent."""
        return np.asarray(self._decode().getchannel("A")) > 0

    def _decode(self, scale: float = 1) -> Image.Image:
        """Upright, in the photo's own colour space, and at least `scale` of its size."""
        kept = self._kept
        if kept and (not self._scalable or kept.width >= min(1, scale) * self.size[0] - 0.5):
            return kept
        with decoding(self.name):
            image = open_image(io.BytesIO(self._encoded or b""))
            image.draft(
                None, (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
            )
            return _upright(image)


def _check_file(source: object) -> None:
    if isinstance(source, io.TextIOBase):
        raise PhotoError("the file is open in text mode; open it with 'rb'")
    if not hasattr(source, "read"):
        kinds = "a path, bytes, a file object, a PIL image or an RGB array"
        raise PhotoError(f"expected {kinds}, not {type(source).__name__}")


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise PhotoError(f"an array must be (height, width, 3 or 4) or grey, not {array.shape}")
    check_size(array.shape[1], array.shape[0])
    if array.dtype == np.uint16 or array.dtype.kind == "f":
        array = colour.to_8_bits(array)
    elif array.dtype != np.uint8:
        raise PhotoError(f"an array must hold uint8, uint16 or floats in 0..1, not {array.dtype}")
    return Image.fromarray(array)


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # broken EXIF beside good pixels: viewers show the photo as it is stored
        return 1


def _upright(image: Image.Image) -> Image.Image:
    colour.align_transparent_colour(image)
    image.load()  # first, because a TIFF turns itself as it loads
    turn = _TURNS.get(_orientation(image))
    plain = colour.to_plain(image)
    return plain if turn is None else plain.transpose(turn)
