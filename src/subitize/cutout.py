"""The subject on a transparent ground, and on new ones."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageColor, ImageFilter

from subitize import matting
from subitize.crop import frame, padded
from subitize.grids import Bools, Floats, bounds, sample
from subitize.photo import Box, Photo, Size, Source

Background: TypeAlias = str | tuple[int, int, int] | Source
"""A CSS colour, "blur", an RGB triple, or a photo. A photo's path must be a `Path`."""


def cut_out(photo: Photo, logits: Floats, visible: Bools) -> Image.Image:
    """RGBA at the photo's size. Fully transparent pixels are all black."""
    (width, height), (across, down) = photo.size, matting.tile_size(photo.size, logits.size)
    columns, rows = math.ceil(width / across), math.ceil(height / down)
    inside = sample(
        matting.depth(logits, visible, photo.size),
        np.arange(columns + 1) * across / width,
        np.arange(rows + 1) * down / height,
    )
    reached = bounds(inside > -matting.BAND)
    if reached is None:
        return Image.new("RGBA", photo.size)
    # Work on the subject's tiles, with enough round them to learn the background's colours from.
    x0, y0 = max(0, reached[0] - 8), max(0, reached[1] - 8)
    x1, y1 = min(columns, reached[2] + 8), min(rows, reached[3] + 8)
    part = photo.pixels((x0 * across, y0 * down, min(x1 * across, width), min(y1 * down, height)))
    rgba = np.zeros(((y1 - y0) * down, (x1 - x0) * across, 4), np.uint8)
    _fill(rgba, part)
    del part
    matting.matte(rgba, inside[y0 : y1 + 1, x0 : x1 + 1])
    whole = Image.new("RGBA", photo.size)
    whole.paste(Image.fromarray(rgba), (x0 * across, y0 * down))
    return whole


def _fill(rgba: NDArray[np.uint8], part: Image.Image) -> None:
    """Copy in strips, as a whole copy through bytes would double the memory."""
    for top in range(0, part.height, 64):
        strip = part.crop((0, top, part.width, min(top + 64, part.height))).convert("RGBA")
        pixels = np.asarray(strip)
        if part.mode == "RGBA":
            pixels = pixels * (pixels[..., 3:] > 0)
        rgba[top : top + strip.height, : part.width] = pixels


def only(cutout: Image.Image, where: Bools) -> Image.Image:
    """A copy of the cut-out with everything else transparent."""
    part = Image.new("RGBA", cutout.size)
    part.paste(cutout, mask=Image.fromarray(where))
    return part


def finish(
    cutout: Image.Image, photo: Photo, background: Background | None, trim: bool, margin: float
) -> Image.Image:
    """Trim the cut-out, and lay it on its new background."""
    whole = (0, 0, *cutout.size)
    box = padded(cutout.getbbox() or whole, margin, cutout.size) if trim else whole
    size = box[2] - box[0], box[3] - box[1]
    if background is None:
        if box == whole:
            return cutout
        trimmed = Image.new("RGBA", size)
        trimmed.paste(cutout, (-box[0], -box[1]))  # `crop` would apply Pillow's own pixel limit
        return trimmed
    if isinstance(background, str) and background == "blur":
        ground = _blurred(photo, cutout, box, size)
    elif isinstance(background, str | tuple):
        ground = Image.new("RGB", size, parse_colour(background))
    else:
        ground = _covering(Photo(background, "the background"), size)
    ground.paste(cutout, (-box[0], -box[1]), cutout)
    ground.putalpha(255)
    return ground


def parse_colour(colour: str | tuple[int, ...]) -> tuple[int, ...]:
    try:
        channels = ImageColor.getrgb(colour) if isinstance(colour, str) else colour
    except ValueError:
        channels = ()
    if len(channels) < 3 or channels[3:] not in ((), (255,)) or max(channels) > 255:
        raise ValueError(f"{colour!r} is not a solid colour, such as 'white' or '#ffcc00'")
    return channels[:3]


def on_white(image: Image.Image) -> Image.Image:
    """RGB, whether or not the image has alpha."""
    if image.mode == "RGB":
        return image
    ground = Image.new("RGB", image.size, "white")
    ground.paste(image, mask=image)
    return ground


def _covering(photo: Photo, size: Size) -> Image.Image:
    """The middle of the photo, scaled to fill `size`."""
    width, height = frame(photo.size, size[0] / size[1])
    x, y = (photo.size[0] - width) // 2, (photo.size[1] - height) // 2
    return on_white(photo.resized(size, (x, y, x + width, y + height)))


def _blurred(photo: Photo, cutout: Image.Image, box: Box, size: Size) -> Image.Image:
    """The old background alone, blurred: with the subject left in, it would wear a halo."""
    small = photo.thumbnail(512).convert("RGBA")
    subject = cutout.getchannel("A").resize(small.size, Image.Resampling.BOX)
    subject = subject.filter(ImageFilter.MaxFilter(3))
    small.putalpha(ImageChops.subtract(small.getchannel("A"), subject))
    blur = ImageFilter.GaussianBlur(max(small.size) / 60)
    small = small.convert("RGBa").filter(blur).convert("RGBA")
    small.putalpha(small.getchannel("A").point(lambda alpha: min(255, 32 * alpha)))
    x0, y0, x1, y1 = np.array(box) * (small.size * 2) / (cutout.size * 2)
    return on_white(small).resize(size, Image.Resampling.BILINEAR, (x0, y0, x1, y1))
