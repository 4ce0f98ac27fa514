"""Arithmetic on the small maps that the network gives, each of which covers the whole photo."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subitize.photo import Box, Size

Floats: TypeAlias = NDArray[np.float32]
Bools: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[np.intp]

_STRIP = 2**16  # pixels worked on at a time, to stay in the CPU's cache


def sigmoid(logits: Floats, out: Floats | None = None) -> Floats:
    odds = np.negative(logits, out=out)
    with np.errstate(over="ignore"):  # infinite odds against are rightly 0
        np.exp(odds, out=odds)
    odds += 1
    return np.divide(1, odds, out=odds)


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


def shrink(grid: NDArray[Any], size: Size) -> Floats:
    """Each new cell is the mean of those it covers."""
    if grid.shape[::-1] == size:
        return grid.astype(np.float32)
    image = Image.fromarray(grid.astype(np.float32))
    return np.array(image.resize(size, Image.Resampling.BOX))


def fit(grid: Floats | Bools, size: Size) -> Floats:
    """The grid at another size, larger or smaller."""
    smaller = shrink(grid, (min(size[0], grid.shape[1]), min(size[1], grid.shape[0])))
    return smaller if smaller.shape[::-1] == size else enlarge(smaller, size)


def enlarge(grid: Floats, size: Size, window: Box | None = None) -> Floats:
    """Bilinear. A window holds exactly the values that it has in the whole, at its own cost."""
    x0, y0, x1, y1 = window or (0, 0, *size)
    return sample(grid, (np.arange(x0, x1) + 0.5) / size[0], (np.arange(y0, y1) + 0.5) / size[1])


def sample(grid: Floats, xs: NDArray[Any], ys: NDArray[Any]) -> Floats:
    """The grid where rising columns and rows cross, given as shares of its width and height."""
    left, right, across = _neighbours(grid.shape[1], xs)
    above, below, down = _neighbours(grid.shape[0], ys)
    out = np.empty((len(ys), len(xs)), np.float32)
    step = max(8, _STRIP // len(xs))
    for start in range(0, len(ys), step):
        part = slice(start, start + step)
        first = above[start]
        rows = grid[first : below[part][-1] + 1]
        rows = _between(rows.take(left, 1), rows.take(right, 1), across)
        out[part] = _between(rows[above[part] - first], rows[below[part] - first], down[part, None])
    return out


def _neighbours(cells: int, shares: NDArray[Any]) -> tuple[Labels, Labels, Floats]:
    """The two cells that each place lies between, and how far it is from the first."""
    place = (shares * cells - 0.5).clip(0, cells - 1)
    before = place.astype(np.intp)
    return before, np.minimum(before + 1, cells - 1), (place - before).astype(np.float32)


def _between(first: Floats, second: Floats, share: Floats) -> Floats:
    second -= first
    second *= share
    second += first
    return second


def bounds(where: Bools) -> Box | None:
    """The tightest box round the true cells, if there are any."""
    columns, rows = np.flatnonzero(where.any(0)), np.flatnonzero(where.any(1))
    if not len(rows):
        return None
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def dilate(where: Bools, steps: int = 1) -> Bools:
    """Grow the true cells by `steps` in all eight directions."""
    grown = where.copy()
    for _ in range(steps):
        for view in (grown, grown.T):
            before = view.copy(order="K")
            view[1:] |= before[:-1]
            view[:-1] |= before[1:]
    return grown


class Regions(NamedTuple):
    """The connected groups of a grid's true cells, numbered from 1, as runs along its rows."""

    numbers: Labels
    """Of each run, and 0 for those of false cells."""
    lengths: Labels
    """A false cell is added to the end of every row."""
    width: int

    @property
    def areas(self) -> Labels:
        """Of the groups 1, 2 and so on."""
        return np.bincount(self.numbers, self.lengths)[1:].astype(np.intp)

    def labels(self) -> Labels:
        """Each cell's number."""
        return self._grid(self.numbers)

    def painted(self, chosen: Bools) -> Bools:
        """The cells of the groups that are chosen, by a truth for each."""
        return self._grid(np.append(False, chosen)[self.numbers])

    def _grid(self, runs: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(runs, self.lengths).reshape(-1, self.width + 1)[:, :-1]


def regions(where: Bools) -> Regions:
    """SciPy or OpenCV would do this, at the price of doubling the install."""
    stride = where.shape[1] + 1
    flat = np.zeros(len(where) * stride + 1, bool)
    flat[1:].reshape(-1, stride)[:, :-1] = where
    changes = np.flatnonzero(flat[1:] != flat[:-1])
    starts, stops = changes[::2], changes[1::2]
    # Each run of true cells touches runs `first` up to `last` in the row above, and joins `first`.
    first = np.searchsorted(stops, starts - stride)
    last = np.searchsorted(starts, stops - stride, "right")
    parent = np.where(last > first, first, np.arange(len(starts)))
    for _ in range(len(where).bit_length()):
        parent = parent[parent]

    def root(run: int) -> int:
        while parent[run] != run:
            parent[run] = run = parent[parent[run]]
        return run

    for run in np.flatnonzero(last - first > 1):  # where two groups meet
        for other in range(first[run] + 1, last[run]):
            parent[root(other)] = root(run)
    while (parent != (above := parent[parent])).any():
        parent = above
    numbers = np.zeros(len(changes) + 1, np.intp)
    numbers[1::2] = (parent == np.arange(len(parent))).cumsum()[parent]
    return Regions(numbers, np.diff(changes, prepend=0, append=len(flat) - 1), where.shape[1])
