"""From a count, a mask and each cell's vote for a box, to that many separate objects.

The count says how many; the votes say only where. The count head was trained on people's counts
and sees the whole photo, while a vote is a local guess that blurs where objects overlap. So
surplus boxes join the winners, and when the votes tell too few objects apart, the mask's own
shape divides them further: first at its gaps, then at its narrowest waist.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from subitize.grids import Bools, Floats, Labels, dilate, enlarge, fit, regions, shrink, sigmoid

Owners: TypeAlias = NDArray[np.uint8]

MOST_OBJECTS = 16
BACKGROUND = -12.0
"""A logit that rounds to nothing in any mask."""
FAINT = -2.0
"""The logit down to which a soft edge counts as part of its region."""
PINHOLE = 0.015
"""A hole below this share of the foreground may be noise."""
SPECK = 0.05
"""A region below this share of the largest, and in no winning box, is noise."""


def separate(
    count: int, logits: Floats, distances: Floats | None, believed: int = 0
) -> tuple[Floats, Owners]:
    """The mask's logits without stray specks, and the object that owns each cell, from 0.

    There are exactly `count` owners, or at least four when it is 4, and each has foreground.
    If more are `believed` to be there, those that the votes tell apart are owners too.
    """
    logits = _without_pinholes(_with_foreground(logits, count))
    found = regions(dilate(logits > FAINT))
    if max(count, believed) == len(found.areas) == 1:  # most photos: the votes decide nothing
        only = np.zeros(logits.shape, np.uint8)
        return _made_firm(logits, only), only
    region = found.labels()
    if distances is None:  # a network without a box head: every cell votes for the whole photo
        distances = np.ones((4, 8, 8), np.float32)
    cells = distances.shape[1:]
    cover = shrink(logits > 0, cells[::-1]).ravel()
    centres = (np.indices(cells).reshape(2, -1)[::-1].T + 0.5) / cells[::-1]
    votes = np.tile(centres, 2) + distances.reshape(4, -1).T * [-1, -1, 1, 1]
    boxes = _elect(votes.astype(np.float32), cover, count, max(count, believed))

    specks = _specks(region, logits > 0, boxes)
    if specks.any():
        cleaned = np.where(specks[region], np.float32(BACKGROUND), logits)
        logits = cleaned if (cleaned > 0).sum() >= count else logits
    foreground = logits > 0

    owner = np.zeros(logits.shape, np.intp)
    if len(boxes) > 1:
        outside = np.maximum(boxes[:, None, :2] - centres, centres - boxes[:, None, 2:])
        pull = (_iou(boxes, votes) - 4 * outside.clip(0).sum(2)) * (cover + 1e-3)
        size = logits.shape[1], logits.shape[0]
        fields = [enlarge(p.reshape(cells).astype(np.float32), size) for p in pull]
        owner = _share(np.stack(fields), region, foreground)
    while owner.max() + 1 < count:
        _divide(owner, region, foreground)
    owners = owner.astype(np.uint8)
    return _made_firm(logits, owners), owners


def count_regions(logits: Floats) -> int:
    """What stands in for the count when a network gives only a mask."""
    area = regions(logits > 0).areas
    return min(4, int((area >= SPECK * area.max(initial=0)).sum()))


def _with_foreground(logits: Floats, cells: int) -> Floats:
    """The count says that something is there, so judge the mask against its own peak."""
    if logits.max() < 4:
        share = sigmoid(logits).clip(1e-9) / sigmoid(logits).max().clip(1e-9)
        share = share.clip(1e-6, 0.999)
        logits = np.where(logits > BACKGROUND, np.log(share / (1 - share)), logits)
    if np.count_nonzero(logits > 0) < cells:
        logits = logits.copy()
        logits.flat[np.argsort(logits, axis=None)[-cells:]] = 1
    return logits


def _made_firm(logits: Floats, owner: Owners) -> Floats:
    """Enlarging blends each cell with its neighbours, which could wipe out a one-cell object."""
    foreground = logits > 0
    for index in range(owner.max() + 1):
        if 0 < np.count_nonzero(own := foreground & (owner == index)) < 64:
            logits = np.where(own, 4 * np.abs(logits[dilate(own)]).max(), logits)
    return logits


def _without_pinholes(logits: Floats) -> Floats:
    """Fill small holes that the network is unsure of, such as a white mark on a ball.

    Each takes the level of the foreground round it, so that it shows as no dot in a faint mask.
    """
    background = logits <= 0
    found = regions(background)
    small = found.areas < PINHOLE * (logits.size - found.areas.sum())
    if len(small) < 2 or not small.any():
        return logits
    holes = found.painted(small)
    levels = np.bincount(found.labels()[holes], logits[holes], len(small) + 1)
    fill = small & (levels[1:] > FAINT * found.areas)
    if not fill.any():
        return logits
    total, share = (shrink(grid, (16, 16)) for grid in (logits.clip(0, -2 * FAINT), ~background))
    around = fit((total / share.clip(1e-6)).clip(0.1), logits.shape[::-1])
    return np.where(found.painted(fill), around, logits)


def _iou(some: Floats, others: Floats) -> Floats:
    a, b = some.T[:, :, None], others.T[:, None]
    width, height = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0)
    areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return width * height / (areas - width * height + 1e-9)


def _elect(votes: Floats, cover: Floats, count: int, most: int) -> Floats:
    """Up to `most` boxes, each the one that most of the remaining foreground agrees with."""
    voting = cover >= min(0.3, cover.max())
    votes, weight = votes[voting], cover[voting] + 1e-6
    agreement = _iou(votes[:: len(votes) // (16 if most == 1 else 128) + 1], votes)
    backs, total = agreement > 0.6, weight.sum()
    winners: list[Floats] = []
    while len(winners) < (most if most < 4 else MOST_OBJECTS):
        support = (backs * weight).sum(1)
        best = support.argmax()
        if winners and support[best] < (1 if len(winners) < count else max(1, 0.03 * total)):
            break
        winners.append(votes[backs[best] & (weight > 0)].mean(0) if support[best] else votes[0])
        weight = weight * (agreement[best] < 0.5)
    return np.array(winners)


def _specks(region: Labels, foreground: Bools, boxes: Floats) -> Bools:
    """For each region, whether it is too small to be an object and too far out to be a part."""
    if region.max() < 2:
        return np.zeros(2, bool)
    area = np.bincount(region[foreground], minlength=region.max() + 1)
    specks = area < SPECK * area.max()
    specks[0] = False
    if specks.any():
        height, width = region.shape
        for x0, y0, x1, y1 in (boxes.clip(0, 1) * [width, height, width, height]).astype(int):
            specks[region[y0:y1, x0:x1]] = False
    return specks


def _share(fields: Floats, region: Labels, foreground: Bools) -> Labels:
    """Give each cell to the box that pulls hardest, but leave no box a mere fringe of a region."""
    boxes = len(fields)
    pairs = region[foreground] * boxes + fields[:, foreground].argmax(0)
    held = np.bincount(pairs, minlength=(region.max() + 1) * boxes).reshape(-1, boxes)
    allowed = (held >= 0.3 * held.max(1, keepdims=True)) | (held > 0.3 * held.sum(0))
    allowed &= (allowed & (held > 0)).any(0)
    fields[~allowed.T[:, region]] = -np.inf
    owner = fields.argmax(0)
    present = np.bincount(owner[foreground], minlength=boxes) > 0
    return (present.cumsum() - 1).clip(0)[owner]


def _divide(owner: Labels, region: Labels, foreground: Bools) -> None:
    """Make one more object, in place."""
    new = owner.max() + 1
    areas = np.zeros((new, region.max() + 1), int)
    np.add.at(areas, (owner[foreground], region[foreground]), 1)
    runners_up = np.sort(areas, 1)[:, -2]
    parent = runners_up.argmax()
    if runners_up[parent] >= max(1, SPECK * areas[parent].max()):
        owner[(owner == parent) & (region == areas[parent].argsort()[-2])] = new
        return
    parent = areas.sum(1).argmax()
    points = np.argwhere((owner == parent) & foreground)
    longest = np.linalg.eigh(np.cov(points.T))[1][:, -1]
    rows, columns = np.ogrid[: owner.shape[0], : owner.shape[1]]
    along = rows * longest[0] + columns * longest[1]
    places = along[tuple(points.T)]
    widths, edges = np.histogram(places, 16)
    first, last = np.searchsorted(widths.cumsum(), np.array([0.3, 0.7]) * len(places))
    waist = first + widths[first : last + 1].argmin()
    owner[(owner == parent) & (along > (edges[waist] + edges[waist + 1]) / 2)] = new
