"""The saliency updating process, which grows SSP's map from the telling part to the whole object.

Grad-CAM spreads to the cells that are like those it marks. Cut at several levels, that proposes
regions. SSP counts the photo with each region erased and with the region alone, and a small head
learns the regions that pass (`losses.region_loss`). Once trained, the head needs no feedback.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from subitize.training.config import CountsAloneNet
from subitize.training.nets.base import Prediction, Proposals
from subitize.training.nets.dense import Seen
from subitize.training.nets.layers import resize
from subitize.training.nets.maps import spread, stretch
from subitize.training.nets.ssp import Ssp

_GROWTH = 3  # steps of spreading
_SETTLE = 0.6  # the head's map spreads once, at this share of the temperature


class Sup(Ssp):
    def __init__(self, spec: CountsAloneNet, pretrained: bool = False) -> None:
        super().__init__(spec, pretrained)
        self.requires_grad_(False)  # a judge that learned would learn to agree
        width = self.backbone.key_width
        self.update = nn.Sequential(
            nn.BatchNorm2d(width), nn.Conv2d(width, 64, 1), nn.ReLU(), nn.Conv2d(64, 1, 1)
        )

    def forward(self, image: Tensor) -> Prediction:
        if not self.training:
            return super().forward(image)
        seen, count = self.look(image)
        proposals = self.propose(image, seen, count)
        return Prediction(count, (self.update(seen.keys),), proposals=proposals)

    def saliency(self, seen: Seen, count: Tensor) -> Tensor:
        return self.update(seen.keys).sigmoid()

    def settle(self, saliency: Tensor, seen: Seen) -> Tensor:
        return stretch(spread(saliency, seen.keys, _SETTLE * self.spec.update.temperature))

    def propose(self, image: Tensor, seen: Seen, count: Tensor) -> Proposals:
        how, seed = self.spec.update, self.grad_cam(seen, count).sqrt()
        grown = stretch(spread(seed, seen.keys, how.temperature, _GROWTH))
        levels = grown.new_tensor(how.levels).view(1, -1, 1, 1)
        regions = (grown > levels).float()
        if not how.feedback:
            return Proposals(regions)
        small = F.interpolate(image, how.side, mode="bilinear", antialias=True)
        outlines = (resize(grown, how.side) > levels).float().split(1, 1)
        erased = [self.look(erase(small, region))[1] for region in outlines]
        alone = [self.look(torch.where(region > 0, small, self.mean))[1] for region in outlines]
        return Proposals(regions, torch.stack(erased, 1), torch.stack(alone, 1))


def erase(image: Tensor, region: Tensor) -> Tensor:
    """Paint the region and a margin over from around it, since a flat silhouette still counts."""
    side = image.shape[-1]
    kept = 1 - F.max_pool2d(region, 2 * (side // 32) + 1, 1, side // 32)
    paint = torch.full_like(image[..., :1, :1], 0.5)
    for cells in (1, 4, 8, 16):  # each grid fills its gaps from the coarser one
        colour, weight = (F.adaptive_avg_pool2d(x, cells) for x in (image * kept, kept))
        paint = (colour + 0.05 * resize(paint, cells)) / (weight + 0.05)
    return resize(paint, side).lerp(image, kept)
