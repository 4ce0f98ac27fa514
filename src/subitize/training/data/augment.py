"""Random changes to a whole batch at once, on PyTorch's default device and generator."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from subitize.training.config import Augment
from subitize.training.data.batch import Batch


def uniform(*shape: int, low: float = 0.0, high: float = 1.0) -> Tensor:
    return torch.rand(shape) * (high - low) + low


def chance(*shape: int, of: float) -> Tensor:
    return torch.rand(shape) < of


def flips(n: int) -> Tensor:
    return torch.where(chance(n, of=0.5), -1.0, 1.0)


def window(width: Tensor, height: Tensor, x: Tensor, y: Tensor, angle: Tensor) -> Tensor:
    """A part of a picture for `warp`. The whole is 1 by 1 round 0, 0; a negative width flips."""
    cos, sin = angle.cos(), angle.sin()
    rows = [width * cos, -height * sin, x, width * sin, height * cos, y]
    return torch.stack(rows, 1).view(-1, 2, 3)


def warp(x: Tensor, windows: Tensor, mode: str = "bilinear", padding: str = "border") -> Tensor:
    grid = F.affine_grid(windows, list(x.shape), align_corners=False)
    return F.grid_sample(x, grid, mode, padding, align_corners=False)


def move(batch: Batch, how: Augment) -> Batch:
    """Crop, shift, flip and tilt. Crops stay mild where they could change a given count."""
    n = len(batch)
    reach = torch.where(batch.masked > batch.counted, how.crop, how.crop_counted)
    width, height = 1 - uniform(2, n) ** 1.5 * reach
    x, y = (1 - torch.stack([width, height]) + 2 * how.shift) * uniform(2, n, low=-1)
    angle = uniform(n, low=-how.tilt, high=how.tilt) * chance(n, of=0.25)
    windows = window(width * flips(n), height, x, y, angle)
    return replace(
        batch,
        image=warp(batch.image, windows),
        mask=warp(batch.mask, windows),
        gaze=warp(batch.gaze, windows),
        ids=warp(batch.ids, windows, "nearest"),
        instances=warp(batch.instances, windows, "nearest"),
        classes=warp(batch.classes, windows, "nearest"),
    )


def recolour(image: Tensor) -> Tensor:
    """Change sharpness, saturation, contrast, brightness, tint and noise."""
    n, each = len(image), (len(image), 1, 1, 1)
    soft = F.interpolate(F.avg_pool2d(image, 2), image.shape[-1], mode="bilinear")
    image = image.lerp(soft, uniform(*each) * chance(*each, of=0.35))
    grey = image.mean(1, keepdim=True)
    image = grey.lerp(image, uniform(*each, low=0.6, high=1.4) * chance(*each, of=0.95))
    image = grey.mean((2, 3), keepdim=True).lerp(image, uniform(*each, low=0.75, high=1.25))
    image = image * uniform(*each, low=0.75, high=1.25) * uniform(n, 3, 1, 1, low=0.94, high=1.06)
    noise = torch.randn(image.shape) * uniform(*each, high=0.03) * chance(*each, of=0.2)
    return (image + noise).clamp(0, 1)
