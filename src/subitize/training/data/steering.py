"""Photos that come with a count to steer by, whose truth is that many of their objects."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from subitize.training.data.augment import uniform
from subitize.training.data.batch import Batch, rescale
from subitize.training.data.shapes import MOST_IDS
from subitize.training.nets import COUNTS
from subitize.training.nets.layers import resize

CLOSE = 2.5
"""An object within this factor of the last one chosen stays in the truth. Asked to break a near
tie, a network gives half of each; `Result` breaks it instead."""


def steer(batch: Batch, share: float) -> Batch:
    """Give a count to that share of the photos that offer a choice, and to a few of the others.

    Objects rank as in a `Result`, or by area where gaze is not known. After those that
    stand out come VOC's other instances, so that a higher count has something to find.
    """
    numbers = torch.arange(1, MOST_IDS + 1).view(1, -1, 1, 1)
    salient = batch.ids == numbers
    others = (batch.instances == numbers) & ~salient.any((2, 3), keepdim=True)
    others &= others.float().mean((2, 3), keepdim=True) > 0.004
    gaze = resize(batch.gaze, batch.ids.shape[-1]) + 1e-5
    areas = (salient | others).float().mean((2, 3))
    prominence = ((salient * gaze).sum((2, 3)) + 1e-9) * areas.sqrt()

    objects = (prominence > 0).sum(1)
    steered = uniform(len(batch)) < share * torch.where(objects > 1, 1, 0.25 * objects)
    steered |= (objects > 1) & ~batch.count.any(1)  # without one, their truth is open to doubt
    given = 1 + (uniform(len(batch)) ** 1.5 * objects.clamp(max=COUNTS - 1)).long()
    last = prominence.sort(1, descending=True).values.gather(1, given[:, None] - 1)
    last *= (given < COUNTS - 1)[:, None]
    chosen = (prominence >= last / torch.where(prominence > 1e-9, CLOSE, 1))[..., None, None]

    def joined(parts: Tensor) -> Tensor:
        return (parts.any(1, keepdim=True) & steered.view(-1, 1, 1, 1)).float()

    side, added = batch.mask.shape[-1], joined(others & chosen)
    dropped = F.max_pool2d(joined(salient & ~chosen), 5, 1, 2) * (1 - joined(salient & chosen))
    return replace(
        batch,
        given=(given * steered).float(),
        mask=torch.maximum(batch.mask * (1 - rescale(dropped, side)), rescale(added, side)),
        ids=torch.where(added > 0, batch.instances, batch.ids),
    )
