"""A second look: where to zoom in on small subjects, and how what is seen there joins the mask."""

import math

import numpy as np

from subitize.grids import Bools, Floats, bounds, dilate, fit, regions
from subitize.photo import Box, Size

FILL = 0.7
"""The share of a window's width or height that its subject takes."""
LARGEST = 0.4
"""A window above this share of the photo would show little more than the first look did."""
SMALLEST = 96
"""The least side of a window, in pixels."""
MOST_CELLS = 768**2
"""Of the joined mask, so that what follows does not grow with the photo."""


def windows(logits: Floats, size: Size) -> list[Box]:
    """One round all the foreground or, in a very wide or tall photo, one round each part of it."""
    foreground = logits > 0
    if together := _window(foreground, size):
        return [together]
    if max(size) < 2 * min(size):
        return []
    region = regions(dilate(foreground, 4)).labels()
    largest = np.argsort(-np.bincount(region[foreground], minlength=1))[:4]
    return [box for n in largest if (box := _window(foreground & (region == n), size))]


def _window(subject: Bools, size: Size) -> Box | None:
    if (box := bounds(subject)) is None:
        return None
    start, stop = np.reshape(box, (2, 2)) / subject.shape[::-1] * size
    extent = (stop - start) / FILL
    extent = extent.clip(max(SMALLEST, extent.max() / 1.5)).clip(max=size).astype(int)
    corner = ((start + stop - extent) / 2).clip(0, size - extent).astype(int)
    x0, y0, x1, y1 = np.append(corner, corner + extent).tolist()
    return (x0, y0, x1, y1) if np.prod(extent / size) <= LARGEST else None


def join(logits: Floats, size: Size, looks: dict[Box, Floats]) -> Floats:
    """The mask on a grid as fine as the closest look, with each look blended into its window."""
    whole = np.array(size)
    detail = np.max([len(seen) / np.subtract(box[2:], box[:2]) for box, seen in looks.items()], 0)
    cells = whole * detail.clip(max=1)
    cells = (cells * min(1, math.sqrt(MOST_CELLS / cells.prod()))).clip(len(logits))
    width, height = np.minimum(cells.round(), whole).astype(int).tolist()
    joined = fit(logits, (width, height))
    for box, seen in looks.items():
        x0, y0, x1, y1 = (
            (np.array(box) * (width, height, width, height) / (size * 2)).round().astype(int)
        )
        first = joined[y0:y1, x0:x1]
        if not first.size:
            continue
        second = fit(seen, (x1 - x0, y1 - y0))
        # Out of its setting a thing can look like another, and then the first look stands.
        if ((first > 0) & (second > 0)).sum() > 0.4 * ((first > 0) | (second > 0)).sum():
            trust = 1 - 0.8 * math.sqrt(first.size / joined.size)
            first += (
                trust * np.outer(_fade(y0, y1, height), _fade(x0, x1, width)) * (second - first)
            )
    return joined


def _fade(start: int, stop: int, cells: int) -> Floats:
    """From 1 inside a window to 0 at each of its ends that is not the photo's."""
    place = np.arange(start, stop, dtype=np.float32) + 0.5
    room = np.minimum(place - start if start else cells, stop - place if stop < cells else cells)
    return np.broadcast_to((10 * room / (stop - start)).clip(max=1), place.shape)
