"""One photo of a data set, with its labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subitize.errors import DataError
from subitize.evaluation.datasets import matlab
from subitize.evaluation.datasets.shapes import Points, fill
from subitize.evaluation.maps import read_mask
from subitize.grids import Bools
from subitize.photo import Box, Photo


@dataclass(frozen=True, eq=False)
class Sample:
    """Light and picklable: pixels are read by the `load_` methods. An absent label is None."""

    name: str
    """The photo's file name without its extension."""
    image: Path | None = None
    """None only in a set that is labels alone, which is enough to score saved maps."""
    mask: Path | None = None
    count: int | None = None
    """0 to 4, where 4 means four or more."""
    boxes: tuple[Box, ...] | None = None
    fixations: Points | Path | None = None
    split: str | None = None

    @property
    def labels(self) -> frozenset[str]:
        """Which of "mask", "count", "boxes" and "gaze" are known. Boxes also serve as a mask."""
        known = {
            "mask": self.mask or self.boxes,
            "count": self.count,
            "boxes": self.boxes,
            "gaze": self.fixations,
        }
        return frozenset(label for label, value in known.items() if value is not None)

    def load_photo(self) -> Photo:
        if self.image is None:
            raise DataError("the data set has no photos")
        return Photo(self.image)

    def load_mask(self) -> Bools:
        """(height, width). Without a mask file, the boxes filled in."""
        if self.mask is None:
            if self.boxes is None:
                raise DataError(f"{self.name} has no mask")
            return fill(self.boxes, self.load_photo().size)
        if self.mask.suffix.lower() == ".mat":
            return matlab.majority_mask(self.mask, self.load_photo().size)
        return read_mask(self.mask)

    def load_fixations(self) -> Points:
        """Some may lie off the photo."""
        if self.fixations is None:
            raise DataError(f"{self.name} has no fixations")
        if isinstance(self.fixations, Path):
            return np.argwhere(read_mask(self.fixations))[:, ::-1].astype(np.float32)
        return self.fixations
