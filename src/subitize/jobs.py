"""What detect, cut and crop make of one photo, for the command line and the server alike."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from PIL import Image

from subitize import annotations
from subitize.crop import ZOOM_MARGIN, check_margin
from subitize.cutout import on_white, parse_colour
from subitize.detector import Detector
from subitize.options import Format, Shape
from subitize.photo import Box, Photo, encode
from subitize.result import Object, Result

PREVIEW = 1600
"""The longest side of the pictures that the page is drawn from."""


class File(NamedTuple):
    tag: str
    """Tells apart the files of one photo; empty if there is just one."""
    suffix: str
    content: bytes

    def name(self, stem: str) -> str:
        return ".".join(part for part in (stem, self.tag, self.suffix) if part)


def _picture(tag: str, format: Format, image: Image.Image) -> File:
    return File(tag, format, encode(image, format))


@dataclass(frozen=True)
class Job:
    command: ClassVar[str]
    at_least_one: bool = False
    count: int | None = None

    def detect(self, detector: Detector, photo: Photo) -> Result:
        return detector.detect(photo, count=self.count, at_least_one=self.at_least_one)

    def fields(self, result: Result) -> dict[str, Any]:
        """What to report, as JSON."""
        return result.to_dict()

    def files(self, result: Result) -> Iterator[File]:
        """What to write. Raises `ValueError` if this photo cannot give what was asked for."""
        raise NotImplementedError

    def extra_pixels(self) -> int:
        """The most pixels that the job holds beyond those that follow from the photo's size."""
        return 0


@dataclass(frozen=True)
class Detect(Job):
    command = "detect"
    save: tuple[str, ...] = ()
    """Any of "mask", "overlay", "gaze", "objects", "preview", "labels" and "yolo"."""
    run_lengths: bool = False
    """Whether each object's fields include its mask."""

    def fields(self, result: Result) -> dict[str, Any]:
        fields = result.to_dict()
        if self.run_lengths:
            for entry, found in zip(fields["objects"], result.objects, strict=True):
                entry |= annotations.coco_mask(found.mask > 0.5)
        return fields

    def files(self, result: Result) -> Iterator[File]:
        if "mask" in self.save:
            yield _picture("mask", "png", Image.fromarray(_levels(result)))
        if "overlay" in self.save:
            yield _picture("overlay", "jpg", result.overlay())
        if "gaze" in self.save:
            yield _picture("gaze", "jpg", result.heatmap())
        if "objects" in self.save:
            for number, found in enumerate(result.objects, 1):
                yield _picture(f"object-{number}", "png", found.cutout(trim=True))
        if "preview" in self.save:
            yield _picture("preview", "jpg", on_white(result._photo.thumbnail(PREVIEW)))
        if "labels" in self.save:
            scene, size = result._scene, result._photo.thumbnail_size(PREVIEW)
            labels = (scene.owners(size) + 1) * (scene.mask(size) > 0.5)
            yield _picture("labels", "png", Image.fromarray(labels))
        if "yolo" in self.save:
            lines = annotations.yolo_labels([o.box for o in result.objects], result.size)
            yield File("", "txt", lines.encode())


def _levels(result: Result) -> np.ndarray[Any, np.dtype[np.uint8]]:
    """The mask in 0..255, a strip at a time so that it needs no second float copy."""
    levels = np.empty(result.mask.shape, np.uint8)
    for top in range(0, result.height, 256):
        levels[top : top + 256] = result.mask[top : top + 256] * 255 + 0.5
    return levels


@dataclass(frozen=True)
class Cut(Job):
    command = "cut"
    format: Format = "png"
    background: str | bytes | None = None
    """A colour, "blur", or the content of a photo's file."""
    trim: bool = False
    margin: float = 0
    each: bool = False
    object: int | None = None
    mask_only: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.background, str) and self.background != "blur":
            parse_colour(self.background)
        if self.format == "jpg" and self.background is None and not self.mask_only:
            raise ValueError("JPEG has no transparency: give a background, or write PNG or WebP")
        if self.mask_only and self.background is not None:
            raise ValueError("a mask has no background: ask for one or the other")
        if self.each and self.object:
            raise ValueError("ask for each object or for one of them, not both")
        check_margin(self.margin)
        if self.margin and not self.trim:
            raise ValueError("a margin applies only when trimming")

    def extra_pixels(self) -> int:
        if not isinstance(self.background, bytes):
            return 0
        return Photo(self.background, "the background").pixel_count

    def files(self, result: Result) -> Iterator[File]:
        if result.count == 0:
            return
        subjects: dict[str, Result | Object] = {"": result}
        if self.each:
            subjects = {f"object-{n}": found for n, found in enumerate(result.objects, 1)}
        elif self.object:
            if self.object > len(result.objects):
                raise ValueError(f"there is no object {self.object}; found {len(result.objects)}")
            subjects = {"": result.objects[self.object - 1]}
        for tag, subject in subjects.items():
            image = subject.cutout(self.background, trim=self.trim, margin=self.margin)
            yield _picture(tag, self.format, image.getchannel("A") if self.mask_only else image)


@dataclass(frozen=True)
class Crop(Job):
    command = "crop"
    shapes: tuple[Shape, ...] = field(kw_only=True)
    zoom: bool = False
    margin: float | None = None
    format: Format | None = None
    """By default JPEG stays JPEG, WebP stays WebP, and what is lossless or has alpha is PNG."""

    def __post_init__(self) -> None:
        check_margin(self.margin or 0)
        if self.margin is not None and not self.zoom:
            raise ValueError("a margin applies only when zooming")

    def extra_pixels(self) -> int:
        return sum(int(shape.width * shape.height) for shape in self.shapes if shape.exact)

    def fields(self, result: Result) -> dict[str, Any]:
        crops = [
            {"size": str(shape), **_recipes(self._box(result, shape), result)}
            for shape in self.shapes
        ]
        x, y = result.focus
        relative = [round((x + 0.5) / result.width, 4), round((y + 0.5) / result.height, 4)]
        return result.to_dict() | {"focus_relative": relative, "crops": crops}

    def files(self, result: Result) -> Iterator[File]:
        photo = result._photo
        lossy = photo.format in ("JPEG", "HEIF", "AVIF") and not photo.has_alpha
        format = self.format or ("webp" if photo.format == "WEBP" else "jpg" if lossy else "png")
        for shape in self.shapes:
            box, size = self._box(result, shape), (int(shape.width), int(shape.height))
            image = photo.resized(size, box) if shape.exact else photo.pixels(box)
            yield _picture(shape.tag if len(self.shapes) > 1 else "", format, image)

    def _box(self, result: Result, shape: Shape) -> Box:
        margin = ZOOM_MARGIN if self.margin is None else self.margin
        return result.crop_box(shape.width / shape.height, zoom=self.zoom, margin=margin)


def _recipes(box: Box, result: Result) -> dict[str, Any]:
    """The box, as other tools spell it."""
    x0, y0, x1, y1 = box
    slack = result.width - (x1 - x0), result.height - (y1 - y0)
    shares = [start / free if free else 0.5 for start, free in zip(box[:2], slack, strict=True)]
    return {
        "box": list(box),
        "object_position": " ".join(f"{round(100 * share, 2):g}%" for share in shares),
        "imgproxy": f"crop:{x1 - x0}:{y1 - y0}:nowe:{x0}:{y0}",
        "thumbor": f"{x0}x{y0}:{x1}x{y1}",
    }
