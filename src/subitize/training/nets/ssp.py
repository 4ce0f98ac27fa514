"""The saliency subitizing process: a network that only counts, with its Grad-CAM as the map."""

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from subitize.model import QUALITIES
from subitize.training.config import CountsAloneNet
from subitize.training.nets.base import COUNTS, Network, Prediction
from subitize.training.nets.dense import Seen, dense_backbone
from subitize.training.nets.layers import resize
from subitize.training.nets.maps import gaze_logits, rarity, stretch


class Ssp(Network):
    spec: CountsAloneNet
    mean: Tensor
    std: Tensor
    learns = frozenset({"count"})

    def __init__(self, spec: CountsAloneNet, pretrained: bool = False) -> None:
        super().__init__()
        self.spec, self.sides = spec, dict.fromkeys(QUALITIES, spec.side)
        for name, values in (("mean", IMAGENET_DEFAULT_MEAN), ("std", IMAGENET_DEFAULT_STD)):
            self.register_buffer(name, torch.tensor(values).view(1, 3, 1, 1), persistent=False)
        self.backbone = dense_backbone(spec, pretrained)
        self.pool = nn.AdaptiveAvgPool2d(1)
        self.count = nn.Linear(self.backbone.width, COUNTS)
        nn.init.xavier_uniform_(self.count.weight)
        nn.init.zeros_(self.count.bias)

    def forward(self, image: Tensor) -> Prediction:
        seen, count = self.look(image)
        saliency, side = self.saliency(seen, count), image.shape[-1]
        mask = resize(self.settle(saliency, seen), side).logit(1e-4)
        gaze = gaze_logits(saliency, rarity(seen.features), self.spec.gaze, side // 8)
        return Prediction(count, (mask,), gaze)

    def look(self, image: Tensor) -> tuple[Seen, Tensor]:
        """The backbone's maps, and the count's logits."""
        seen = self.backbone((image - self.mean) / self.std)
        return seen, self.count(self.pool(seen.attended).flatten(1))

    def saliency(self, seen: Seen, count: Tensor) -> Tensor:
        """From 0 to 1, on the backbone's grid."""
        return self.grad_cam(seen, count)

    def settle(self, saliency: Tensor, seen: Seen) -> Tensor:
        """The map as a mask."""
        return saliency

    def grad_cam(self, seen: Seen, count: Tensor) -> Tensor:
        """For the likeliest count, and with no backward pass, so that it exports.

        Only a mean and a linear layer follow the last map. A logit's gradient is therefore the same
        in every cell: that logit's weights, over the number of cells.
        """
        weights = self.count.weight[count.argmax(1), :, None, None]
        return stretch((weights * seen.attended).sum(1, keepdim=True).relu())
