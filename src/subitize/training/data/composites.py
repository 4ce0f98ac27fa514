"""Cut-outs pasted on scenery or a plain backdrop: photos whose counts and objects are exact."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from subitize.training.config import Composites
from subitize.training.data.augment import chance, flips, uniform, warp, window
from subitize.training.data.batch import Batch
from subitize.training.nets import COUNTS

LAYERS = 6
ODDS = (0.14, 0.12, 0.2, 0.24, 0.15, 0.08, 0.07)
"""Of pasting none, one, and so on up to `LAYERS`."""


def compose(cutouts: Batch, scenery: Tensor | None, how: Composites) -> Batch:
    """One photo from each `LAYERS` cut-outs. Without a judge, a cut-out may be several things."""
    n, side = len(cutouts) // LAYERS, cutouts.image.shape[-1]
    pasted = torch.multinomial(torch.tensor(ODDS), n, replacement=True)
    image = plain(n, side)
    if scenery is not None:
        image = torch.where(chance(n, 1, 1, 1, of=0.65), scenery, image)

    uneven = chance(n, of=how.uneven)
    layers = _placed(_pierced(cutouts, how.holes), pasted, uneven).unflatten(0, (n, LAYERS))
    fading = uniform(n, 1, 1, 1, low=0.2, high=0.5) * chance(n, 1, 1, 1, of=how.faint)
    ground = image.mean((2, 3), keepdim=True)
    alpha = layers[:, :, 3:] * (torch.arange(LAYERS) < pasted[:, None]).view(n, LAYERS, 1, 1, 1)
    ids = torch.zeros(n, 1, side, side)
    for layer in range(LAYERS):
        image = image.lerp(layers[:, layer, :3].lerp(ground, fading), alpha[:, layer])
        ids = torch.where(alpha[:, layer] > 0.5, layer + 1.0, ids)

    shown = (ids == torch.arange(1, LAYERS + 1).view(1, -1, 1, 1)).sum((2, 3))
    count = (shown > 0.3 * (alpha > 0.5).sum((2, 3, 4))).sum(1).clamp(max=COUNTS - 1)
    # People differ on whether a small thing beside a large one counts.
    known, zeros = (pasted == 0) | (~uneven & bool(how.judge)), torch.zeros(n)
    return Batch(
        image=image,
        mask=alpha.amax(1),
        gaze=torch.zeros_like(cutouts.gaze[:n]),
        ids=F.interpolate(ids, cutouts.ids.shape[-1], mode="nearest-exact"),
        instances=torch.zeros_like(cutouts.instances[:n]),
        classes=torch.zeros_like(cutouts.classes[:n]),
        count=(0.004 + 0.98 * F.one_hot(count, COUNTS)) * known[:, None],
        mask_weight=zeros + 1,
        gaze_weight=zeros,
        counted=known.float(),
        masked=(count > 0).float(),
        cutout=torch.zeros(n, 4),
        given=zeros,
    )


def plain(n: int, side: int) -> Tensor:
    """Flat, graded and mottled backdrops; a third are near white, as in product photos."""
    each = (n, 1, 1, 1)
    colour = uniform(n, 3, 1, 1, high=0.5) + uniform(*each, low=-0.1, high=0.6)
    image = torch.where(chance(*each, of=0.35), uniform(*each, low=0.9, high=1.1), colour)
    for cells, strength in ((2, 0.5), (side // 16, 0.12), (side, 0.15)):
        noise = F.interpolate(uniform(n, 1, cells, cells, low=-1), side, mode="bilinear")
        image = image + noise * uniform(*each, high=strength) * chance(*each, of=0.35)
    return image.clamp(0, 1)


def _pierced(cutouts: Batch, share: float) -> Batch:
    """Punch a hole in some. Others get a mark of the same shape, which is part of the object.

    Half of both are painted over in one colour, as things in drawings and product photos are.
    """
    each, side = (len(cutouts), 1, 1, 1), cutouts.image.shape[-1]
    centre, extent = cutouts.cutout.view(-1, 2, 2, 1, 1).unbind(1)
    steps = torch.linspace(-1, 1, side)
    places = torch.stack(torch.meshgrid(steps, steps, indexing="xy"))
    centre = centre + extent * uniform(*centre.shape, low=-0.2, high=0.2)
    radius = extent * uniform(*each, low=0.15, high=0.6) * uniform(*centre.shape, low=0.7)
    squareness = uniform(*each, low=1.5, high=4)
    reach = ((places - centre) / radius).abs().pow(squareness).sum(1, keepdim=True)
    shape = ((1 - reach ** (1 / squareness)) * radius.mean(1, keepdim=True) * side / 2).clamp(0, 1)

    holed = chance(*each, of=share)
    marked = ~holed & chance(*each, of=share / 2)
    flat = uniform(*each, low=0.6) * ((holed | marked) & chance(*each, of=0.5))
    image = cutouts.image.lerp(uniform(len(cutouts), 3, 1, 1), flat)
    image = image.lerp(uniform(len(cutouts), 3, 1, 1), shape * marked)
    return replace(cutouts, image=image, mask=cutouts.mask * (1 - shape * holed))


def _placed(cutouts: Batch, pasted: Tensor, uneven: Tensor) -> Tensor:
    """Each cut-out as RGBA, near a cell of its own in a 3x3 grid; smaller where there are more."""
    n, each = len(pasted), (len(pasted), LAYERS)
    cell = torch.rand(n, 9).argsort(1)[:, :LAYERS]
    spread = uniform(n, 1, low=0.38, high=0.62) * torch.where(pasted == 1, 0.6, 1.0)[:, None]
    jitter = uniform(2, *each, low=-0.1, high=0.1)
    x = ((cell % 3 - 1) * spread + jitter[0]).flatten()
    y = ((cell // 3 - 1) * spread * uniform(n, 1, low=0.7) + jitter[1]).flatten()
    size = uniform(n, 1, low=0.3, high=0.7) / pasted.clamp(min=1)[:, None] ** 0.35
    unlike = 2 ** uniform(*each, low=-1.5, high=0.6)
    alike = uniform(*each, low=0.85, high=1.15)
    size = (size * torch.where(uneven[:, None], unlike, alike)).flatten()

    centre_x, centre_y, width, height = cutouts.cutout.unbind(1)
    down = torch.maximum(width, height) / size
    across = down * flips(len(down))
    windows = window(across, down, centre_x - across * x, centre_y - down * y, 0 * down)
    return warp(torch.cat([cutouts.image, cutouts.mask], 1), windows, padding="zeros")
