"""The objects of one photo on the network's small grid, ready to be drawn at any size."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from subitize.grids import Bools, Floats, bounds, dilate, enlarge, sigmoid
from subitize.photo import Box, Size

_ONE_STRIP = 2**17  # so few pixels are quicker to enlarge at once


@dataclass(frozen=True)
class Scene:
    logits: Floats
    """The mask, foreground above 0."""
    owner: NDArray[np.uint8]
    """Which object each cell belongs to; 0 is the most prominent."""
    objects: int

    def mask(self, size: Size, window: Box | None = None) -> Floats:
        logits = enlarge(self.logits, size, window)
        return sigmoid(logits, out=logits)

    def owners(self, size: Size, window: Box | None = None) -> NDArray[np.uint8]:
        x0, y0, x1, y1 = window or (0, 0, *size)
        owner = np.zeros((y1 - y0, x1 - x0), np.uint8)
        if self.objects > 1:
            strongest = np.zeros(owner.shape, np.float32)
            for index in range(self.objects):
                claim = enlarge((self.owner == index).astype(np.float32), size, window)
                owner[claim > strongest] = index
                np.maximum(strongest, claim, out=strongest)
        return owner

    def box(self, index: int, size: Size, visible: Bools | None) -> Box:
        """Tight round the object's pixels above 0.5, found by enlarging strips at its edges."""
        rows, columns = self.logits.shape
        scale = (size[0] / columns, size[1] / rows)
        near = bounds(dilate(self.logits > 0) & (self.owner == index))
        assert near is not None
        outer = [
            *(max(0, math.floor((near[axis] - 1) * scale[axis])) for axis in (0, 1)),
            *(min(size[axis], math.ceil((near[axis + 2] + 1) * scale[axis])) for axis in (0, 1)),
        ]

        @cache
        def tight(strip: Box) -> Box | None:
            x0, y0, x1, y1 = strip
            inside = self.mask(size, strip) > 0.5
            if visible is not None:
                inside &= visible[y0:y1, x0:x1]
            if self.objects > 1 and inside.any():
                inside &= self.owners(size, strip) == index
            return bounds(inside)

        def edge(side: int) -> int:
            axis = side % 2
            whole = (outer[2] - outer[0]) * (outer[3] - outer[1]) <= _ONE_STRIP
            step = size[axis] if whole else math.ceil(4 * scale[axis])
            starts = range(outer[axis], outer[axis + 2], step)
            for start in starts if side < 2 else reversed(starts):
                strip = outer.copy()
                strip[axis], strip[axis + 2] = start, min(start + step, outer[axis + 2])
                if found := tight(tuple(strip)):
                    return start + found[side]
            return outer[side]

        return edge(0), edge(1), edge(2), edge(3)
