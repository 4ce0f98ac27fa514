"""PASCAL VOC's objects, which need not stand out: `annotations/*.xml` and `instances/*.png`."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subitize.errors import DataError
from subitize.photo import Box
from subitize.photo.opening import decoding

CLASSES = (
    "background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair",
    "cow", "diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa",
    "train", "tvmonitor",
)  # fmt: skip
VOID = 255
"""Marks the pixels on an outline, which belong to no class."""


@dataclass(frozen=True)
class Objects:
    boxes: tuple[Box, ...]
    classes: tuple[int, ...]
    instances: Path | None
    """A picture in which the pixels of the nth object are n."""

    def largest(self, count: int) -> list[int]:
        """Which to take for the `count` that stand out; for 4+, any a quarter of the fourth too."""
        areas = [(x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in self.boxes]
        order = sorted(range(len(areas)), key=lambda index: -areas[index])
        if count == 4 and len(order) > 4:
            return [index for index in order if 4 * areas[index] >= areas[order[3]]]
        return order[:count]

    def load_instances(self) -> NDArray[np.uint8]:
        assert self.instances is not None
        with decoding(str(self.instances)), Image.open(self.instances) as image:
            return np.asarray(image)


def read_objects(folder: Path, name: str) -> Objects:
    """`name` is VOC's own for the photo, or SOS's, which puts `VOC_` before it."""
    name = name.removeprefix("VOC_")
    annotation, instances = folder / f"annotations/{name}.xml", folder / f"instances/{name}.png"
    boxes, classes = [], []
    try:
        for thing in ElementTree.parse(annotation).findall("object"):
            corners = (thing.findtext(f"bndbox/{c}", "") for c in ("xmin", "ymin", "xmax", "ymax"))
            x0, y0, x1, y1 = (round(float(corner)) for corner in corners)
            boxes.append((x0 - 1, y0 - 1, x1, y1))
            classes.append(CLASSES.index(thing.findtext("name", "")))
    except (ElementTree.ParseError, ValueError) as error:
        raise DataError(f"{annotation}: not a PASCAL VOC annotation ({error})") from error
    return Objects(tuple(boxes), tuple(classes), instances if instances.exists() else None)
