"""From the network's coarse mask to an alpha that follows the photo's own pixels.

Near the outline, a pixel is background, foreground or a mix of the two. The colours a little way
inside and outside the outline say which is likeliest; where they look alike, the outline stands.
Only tiles on the outline are worked on, so the cost follows its length and not the photo's area.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subitize.grids import Bools, Floats, dilate, sample, shrink, sigmoid
from subitize.photo import Size

# Distances are in cells of the network's grid. The numbers here and in `_unmix` were chosen on
# training photos and on composites with other seeds than the benchmark's.
BAND = 7.0
"""How far from the outline alpha may be anything but 0 or 1."""
FARTHEST = 13
"""The same in a straight line, however unsure the network is."""
SURE = 6.0
"""How far from the outline a colour counts in full as a sample of its side."""
REACH = 8.0
"""The radius, in tiles, of the neighbourhood that colours are sampled from."""
FLATTEST = 0.8
"""The least slope of the logits, per cell, that is taken as an edge."""
NOISE = 0.01
"""The least spread of a side's colours, on a scale of 0 to 1."""
SNAP = 0.04
"""Alpha this near to 0 or 1 becomes so."""

_PIXELS_AT_ONCE = 2**14
_POOL = 4  # tiles a side that share one colour model


def depth(logits: Floats, visible: Bools, size: Size) -> Floats:
    """Roughly how far inside the outline each cell lies; negative outside."""
    padded = np.pad(logits, 1, "edge")
    slope = np.hypot(padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]) / 2
    # The network saw a small photo nearly in full, which leaves less to correct.
    trust = max(1, 3 * math.sqrt(logits.size / (size[0] * size[1])))
    # A lukewarm logit far from any outline is not an edge: it would become a haze.
    away = (_steps_from(logits > 0) + _steps_from(logits <= 0)) * ((BAND + 1) / FARTHEST)
    distance = np.maximum(np.abs(logits) / np.maximum(slope, FLATTEST), away)
    inside = np.copysign(np.minimum(trust * distance, BAND + 1), logits)
    if not visible.all():  # where the photo's own transparency is the edge, it needs no second one
        seen_background = (inside < 0) & ~dilate(~visible, 2)
        inside[dilate(inside > 0, 3) & ~dilate(seen_background, 3)] = BAND + 1
    return inside


def _steps_from(where: Bools) -> Floats:
    """For each cell, how many others lie between it and the nearest true one, up to `FARTHEST`."""
    steps = np.zeros(where.shape, np.float32)
    for _ in range(FARTHEST):
        where = dilate(where)
        steps += ~where
    return steps


def tile_size(size: Size, cells: int) -> Size:
    """About as many tiles as the network has cells, and square where the photo allows."""
    side = max(2, round(math.sqrt(size[0] * size[1] / max(cells, 384**2))))
    return max(side, math.ceil(size[0] / 2048)), max(side, math.ceil(size[1] / 2048))


def matte(rgba: NDArray[np.uint8], inside: Floats) -> None:
    """Cut the subject out of `rgba`, in place.

    `inside` is the `depth` at the corners of the tiles that the photo divides into exactly.
    """
    rows, columns = inside.shape[0] - 1, inside.shape[1] - 1
    height, width = rgba.shape[0] // rows, rgba.shape[1] // columns
    tiles = rgba.reshape(rows, height, columns, width, 4).swapaxes(1, 2)
    corners = np.stack([inside[:-1, :-1], inside[:-1, 1:], inside[1:, :-1], inside[1:, 1:]])
    outside = corners.max(0) <= -BAND
    band = ~outside & (corners.min(0) < BAND)

    samples: Any = (
        (tiles[:, :, height // 2, width // 2] / np.float32(255)).transpose(2, 0, 1).copy()
    )
    sureness = (corners.mean(0) / SURE).clip(-1, 1) * (samples[3] > 0)
    weight = np.square(np.square(sureness))
    front = _moments(samples[:3], weight * (sureness > 0))
    back = _moments(samples[:3], weight * (sureness < 0))
    line = _colour_line(front.reshape(12, -1).T, back.reshape(12, -1).T)
    places = np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1)
    fields = np.stack([inside, *(sample(f.reshape(front.shape[1:]), *places) for f in line)])

    down, across = (np.indices((height, width)).reshape(2, -1) + 0.5) / [[height], [width]]
    blend = (np.stack([1 - down, down])[:, None] * [1 - across, across]).astype(np.float32)
    ys, xs = np.nonzero(band)
    step = _PIXELS_AT_ONCE // (height * width) + 1
    for start in range(0, len(ys), step):
        y, x = ys[start : start + step], xs[start : start + step]
        around = fields[:, np.c_[y, y, y + 1, y + 1], np.c_[x, x + 1, x, x + 1]].copy()
        local = (around @ blend.reshape(4, -1)).reshape(len(fields), -1)
        pixels = tiles[y, x].reshape(-1, 4).T.astype(np.float32, order="C") / np.float32(255)
        tiles[y, x] = _unmix(pixels, local).T.reshape(-1, height, width, 4)

    words = rgba.view(np.uint32).reshape(rows, height, -1)
    words *= np.repeat(~outside, width, 1)[:, None]


def _moments(colours: Floats, weight: Floats) -> Floats:
    """On a coarse grid, the nearby mean of the colour and of its channels' nine products."""
    coarse = math.ceil(weight.shape[1] / _POOL), math.ceil(weight.shape[0] / _POOL)
    weighted = colours * weight
    planes = [weight, *weighted, *(one * other for one in weighted for other in colours)]
    sums = np.stack([shrink(plane, coarse) for plane in planes])
    for _ in range(2):
        # The kernel's long tails serve thin parts, which have no sure colour nearby.
        apart = (np.arange(sums.shape[1])[:, None] - np.arange(sums.shape[1])) * _POOL / REACH
        kernel = ((1 + apart**2 / 3) ** -3 + 1e-9).astype(np.float32)
        # Not `@`: BLAS would start threads of its own, and fight ours for the cores.
        sums = np.einsum("ij,cjk->cik", kernel, sums).swapaxes(1, 2).copy()
    return sums[1:] / (sums[0] + np.float32(1e-20))


def _colour_line(front: Floats, back: Floats) -> Floats:
    """Fisher's discriminant, scaled to give 0 at the background's colour and 1 at the subject's.

    Rows: its three weights and offset, its variance on each side, and the two sides' colours.
    """
    means = front[:, :3], back[:, :3]
    spreads = [
        side[:, 3:].reshape(-1, 3, 3) - mean[:, None] * mean[..., None] + NOISE**2 * np.eye(3)
        for side, mean in zip((front, back), means, strict=True)
    ]
    gap = means[0] - means[1]
    weights = np.linalg.solve(spreads[0] + spreads[1], gap[..., None] + 1e-6)[..., 0]
    weights /= np.maximum((weights * gap).sum(1, keepdims=True), 0.05)
    variances = [np.einsum("ni,nij,nj->n", weights, spread, weights) for spread in spreads]
    offset = 0.5 - (weights * (means[0] + means[1])).sum(1) / 2
    return np.column_stack([weights, offset, *variances, *means]).T.astype(np.float32, order="C")


def _unmix(pixels: Floats, local: Floats) -> NDArray[np.uint8]:
    """RGBA planes of the subject alone, from the photo's planes and each pixel's colour line."""
    colour, inside, front, back = pixels[:3], local[0], local[7:10], local[10:]
    share = ((local[1:4] * colour).sum(0) + local[4]).clip(0, 1)
    gap = front - back
    # A colour far from any mix of the two sides says little about either.
    stray = 0.7 * ((colour - back - share * gap) ** 2).sum(0) / ((gap**2).sum(0) + 1e-4) + 1e-6
    front_variance, back_variance = 1.5 * local[5] + stray, 1.5 * local[6] + stray
    clarity = 1 / (1 + 12 * (front_variance + back_variance))

    # The clearer the two sides' colours, the further they may move the outline.
    ramp = (0.5 + inside / (2 * BAND)).clip(0, 1)
    ramp = ramp * ramp * (3 - 2 * ramp)
    prior = sigmoid(2.5 * inside)
    prior += 0.3 * clarity * (ramp - prior)
    is_front = prior * _density(1 - share, front_variance)
    is_back = (1 - prior) * _density(share, back_variance)
    is_mixed = 3 * clarity * (4 * ramp * (1 - ramp)) ** 2
    alpha = (is_front + share * is_mixed) / (is_front + is_back + is_mixed + 1e-20)

    # The subject's colour: the local one, corrected by what the mix leaves unexplained.
    pure = (front + alpha * (colour - back - alpha * gap)).clip(0, 1)
    alpha = ((alpha - SNAP) / (1 - 2 * SNAP)).clip(0, 1)
    planes = (np.concatenate([pure, (alpha * pixels[3])[None]]) * 255 + 0.5).astype(np.uint8)
    return planes * (planes[3] > 0)


def _density(error: Floats, variance: Floats) -> Floats:
    """Student's t with three degrees of freedom: real colours have long tails."""
    return 0.74 / (np.sqrt(variance) * (1 + error * error / (3 * variance)) ** 2)
