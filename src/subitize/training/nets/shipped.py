"""The shipped network: one pass gives a count, a mask, box votes and a gaze density."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from subitize.training.config import ShippedNet
from subitize.training.nets.base import COUNTS, Network, Prediction
from subitize.training.nets.encoders import PATCH, TAPS, Edges, Tokens
from subitize.training.nets.layers import AdaptiveWeights, Halves, Steering, Up, conv, double

WIDTH = 128
CODE = 11  # what the count branch tells the adaptive layer beside the count itself


class Net(Network):
    """Takes any side that is a multiple of 16."""

    spec: ShippedNet
    mean: Tensor
    std: Tensor
    learns = frozenset({"mask", "count", "gaze"})

    def __init__(self, spec: ShippedNet, pretrained: bool = False) -> None:
        super().__init__()
        self.spec, self.sides = spec, {"fast": 192, "balanced": 256, "best": 384}
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1))
        self.encoder = Tokens(spec, pretrained)
        self.detail = Edges(pretrained)
        dim = self.encoder.dim

        self.count_hidden = nn.Sequential(nn.Linear(2 * dim, 256), nn.GELU(), nn.Dropout(0.1))
        self.count = nn.Linear(256, COUNTS)
        self.code = nn.Linear(256, CODE)

        self.fuse = Halves(len(TAPS) * dim, 2 * WIDTH)
        self.adaptive = AdaptiveWeights(COUNTS + CODE, WIDTH)
        self.top = nn.Sequential(nn.ReLU(), conv(WIDTH, WIDTH))
        self.top_side = nn.Conv2d(WIDTH, 1, 1)
        self.ups = nn.ModuleList([Up(WIDTH, 40, 64, 2), Up(64, 24, 32, 2), Up(32, 16, 16, 1)])
        self.last = nn.Conv2d(16, 4, 3, padding=1)

        self.aux = nn.Sequential(nn.BatchNorm2d(WIDTH), nn.ReLU(), conv(WIDTH, WIDTH))
        self.gaze = nn.Conv2d(WIDTH, 4, 3, padding=1)
        self.box_reduce = conv(WIDTH, 32, 1)
        self.box = nn.Sequential(conv(32 + 64, 48, 1), nn.Conv2d(48, 4, 3, padding=1))
        self.box_coarse = nn.Conv2d(WIDTH, 16, 1)
        self.steering = Steering(2 * WIDTH, 256, WIDTH, COUNTS) if spec.steering else None

    def forward(self, image: Tensor, given: Tensor | None = None) -> Prediction:
        """`given` is the count that is to steer each photo's mask, or 0 for the network's own."""
        x = (image - self.mean) / self.std
        (first, *later), merged = self.encoder(x)
        last = merged.spread(later[-1]) if merged else later[-1]
        hidden = self.count_hidden(torch.cat([last[:, 0], last[:, 1:].mean(1)], 1))
        count = self.count(hidden)

        early, late = self.fuse.halves(first, torch.cat(later, 2))  # while they are still few
        tokens = (early + (merged.spread(late) if merged else late))[:, 1:].transpose(1, 2)
        tokens = tokens.reshape(x.shape[0], 2 * WIDTH, x.shape[2] // PATCH, x.shape[3] // PATCH)
        aux, believed = self.aux(tokens[:, WIDTH:]), count.softmax(1).detach()
        if self.steering and given is not None:
            named = (given[:, None] == torch.arange(COUNTS, device=given.device)).to(believed.dtype)
            believed = torch.where(given[:, None] > 0, named, believed)
        context = torch.cat([believed, self.code(hidden).tanh()], 1)
        y = self.adaptive(tokens[:, :WIDTH], context)
        if self.steering and given is not None:
            y = y + self.steering(torch.cat([y, aux], 1).detach(), hidden.detach(), given)
        y = self.top(y)
        masks, levels = [self.top_side(y)], []
        for step, skip in zip(self.ups, self.detail(x)[::-1], strict=True):
            y, logit = step(y, skip, masks[-1])
            masks.append(logit)
            levels.append(y)
        masks.append(double(masks[-1]) + F.pixel_shuffle(self.last(y), 2))

        boxes = self.box(torch.cat([double(self.box_reduce(aux)), levels[0]], 1))
        boxes = boxes + F.pixel_shuffle(self.box_coarse(aux), 2)
        gaze = F.pixel_shuffle(self.gaze(aux), 2)
        return Prediction(count, tuple(masks), gaze, torch.sigmoid(boxes.float() - 1.5))
