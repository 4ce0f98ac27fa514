"""Arithmetic on a network's own maps, each (B, channels, n, n), that exports to ONNX."""

import torch
import torch.nn.functional as F
from torch import Tensor

from subitize.training.config import Gaze
from subitize.training.nets.layers import resize

_ALIKE = 0.3  # the cosine distance at which two cells are 1/e alike
_HALO = 0.2  # its width, as a share of the side


def stretch(x: Tensor) -> Tensor:
    """Each map from 0 to 1. A flat one is all 0."""
    x = x - x.amin((2, 3), keepdim=True)
    return x / (x.amax((2, 3), keepdim=True) + 1e-7)


def spread(x: Tensor, keys: Tensor, temperature: float, steps: int = 1) -> Tensor:
    """At each step, a cell takes the mean of the cells that are like it, wherever they are."""
    weights, values = (_cosines(keys) / temperature).softmax(2), x.flatten(2).mT
    for _ in range(steps):
        values = weights @ values
    return values.mT.view_as(x)


def rarity(features: Tensor) -> Tensor:
    """How few other cells are like each cell; 1 for the rarest."""
    company = ((_cosines(features) - 1) / _ALIKE).exp().sum(2) + 1e-7
    return (company.amin(1, keepdim=True) / company).view_as(features[:, :1])


def gaze_logits(saliency: Tensor, rare: Tensor, how: Gaze, cells: int) -> Tensor:
    weighted = resize(saliency**how.power * rare**how.rarity, cells)
    density = (1 - how.halo) * _blur(weighted, how.blur) + how.halo * _blur(weighted, _HALO)
    return density.clamp(min=1e-12).log()


def _blur(x: Tensor, sigma: float) -> Tensor:
    """A weighted mean of the cells on the photo. Padding with zeros would be a centre prior."""
    places = torch.arange(x.shape[-1], device=x.device) / x.shape[-1]
    weights = (-0.5 * ((places[:, None] - places) / sigma) ** 2).softmax(1)
    return weights @ x @ weights.T


def _cosines(features: Tensor) -> Tensor:
    unit = F.normalize(features.flatten(2))
    return unit.mT @ unit
