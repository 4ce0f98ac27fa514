"""A photo and its labels, squashed to a square, as one NumPy record of fixed size."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from subitize.detector import squashed
from subitize.evaluation.datasets import DataError
from subitize.evaluation.datasets.shapes import Points, fill
from subitize.grids import Bools, Floats, shrink
from subitize.photo import Size
from subitize.training.data.choosing import Item
from subitize.training.data.shapes import MOST_IDS, cutout_box, object_ids
from subitize.training.data.voc import VOID, Objects
from subitize.training.nets import COUNTS

Record: TypeAlias = Any
"""Of the type that `layout` gives."""

VERSION = 1
"""Raise it when records change, so that stored ones are made again."""
GAZE = 64
_DEGREE = 0.026  # about one degree of vision, as a share of a photo's long side


def layout(side: int) -> np.dtype[np.void]:
    """A label that is not known is all zeros, and so is its weight."""
    half = (side // 2, side // 2)
    return np.dtype(
        [
            ("count", "f4", COUNTS),  # probabilities
            ("mask_weight", "f4"),
            ("gaze_weight", "f4"),
            ("cutout", "f4", 4),  # see `cutout_box`
            ("boxes", "f4", (MOST_IDS, 4)),  # of any objects, as fractions of the side
            ("gaze", "f4", (GAZE, GAZE)),  # a density
            ("counted", "?"),  # the count came with the photo
            ("masked", "?"),  # a mask came with the photo, and is not empty
            ("objects", "u1"),  # how many `ids` there are
            ("image", "u1", (side, side, 3)),
            ("mask", "u1", (side, side)),
            ("ids", "u1", half),  # each object that stands out, from 1
            ("instances", "u1", half),  # each of VOC's objects, from 1
            ("classes", "u1", half),
        ],
        align=True,
    )


def to_record(item: Item, side: int) -> Record:
    record: Record = np.zeros((), layout(side))
    sample, photo = item.sample, item.sample.load_photo()
    record["image"] = squashed(photo, side)[0]

    if boxes := (sample.boxes or (item.objects.boxes if item.objects else ()))[:MOST_IDS]:
        record["boxes"][: len(boxes)] = np.array(boxes) / np.tile(photo.size, 2)
    if item.objects and item.objects.instances:
        _add_instances(record, item.objects)
    if sample.fixations is not None:
        record["gaze"] = _density(sample.load_fixations(), photo.size)
        record["gaze_weight"] = record["gaze"].any()

    count = sample.count
    if "mask" in item.labels:
        mask = _mask(item, photo.size)
        if count is not None and mask.any() != (count > 0):
            state = "is not empty" if mask.any() else "is empty"
            raise DataError(f"{sample.image}: its count is {count}, but its mask {state}")
        levels = Image.fromarray(mask * np.uint8(255))
        record["mask"] = levels.resize((side, side), Image.Resampling.BILINEAR)
        record["mask_weight"], record["masked"] = 1, mask.any()
        if sample.mask and count in (None, 1):
            record["cutout"] = cutout_box(record["mask"] > 127)
        count = count if mask.any() else 0
    if count is not None:
        record["count"] = 0.01 + 0.95 * np.eye(COUNTS)[count]
        record["counted"] = sample.count is not None or sample.mask is not None
    add_ids(record)
    return record


def add_ids(record: Record) -> None:
    """Tell the objects in the mask apart, as far as the record's other labels allow."""
    foreground = record["mask"][::2, ::2] > 127
    record["ids"] = object_ids(foreground, record["count"], record["instances"], record["boxes"])
    record["objects"] = np.count_nonzero(np.unique(record["ids"]))


def _mask(item: Item, size: Size) -> Bools:
    sample, objects = item.sample, item.objects
    if sample.mask or (item.source.boxes_as_masks and sample.boxes is not None):
        mask = sample.load_mask()
        height, width = mask.shape
        if abs(width * size[1] / (height * size[0]) - 1) > 0.03:
            shapes = f"it is {width}x{height}, and the upright photo {size[0]}x{size[1]}"
            raise DataError(f"{sample.mask}: not the shape of its photo; {shapes}")
        return mask
    if not (objects and sample.count):
        return fill([], size)
    chosen = objects.largest(sample.count)
    if objects.instances:
        return np.isin(objects.load_instances(), np.add(chosen, 1))
    return fill([objects.boxes[index] for index in chosen], size)


def _add_instances(record: Record, objects: Objects) -> None:
    whole = Image.fromarray(objects.load_instances())
    instances: NDArray[np.uint8] = np.asarray(
        whole.resize(record["instances"].shape, Image.Resampling.NEAREST)
    )
    classes = np.full(VOID + 1, VOID)
    classes[: len(objects.classes) + 1] = (0, *objects.classes)
    record["instances"], record["classes"] = instances, classes[instances]


def _density(fixations: Points, size: Size) -> Floats:
    cells, (width, height) = 4 * GAZE, size
    x, y = fixations.T + 0.5
    looked = np.histogram2d(y, x, cells, [(0, height), (0, width)])[0]
    blurred = gaussian_filter(looked, _DEGREE * cells * max(size) / np.array([height, width]))
    density = shrink(blurred, (GAZE, GAZE))
    return density / (density.sum() or 1)
