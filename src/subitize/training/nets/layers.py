"""Small layers that the networks share."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def conv(c_in: int, c_out: int, kernel: int = 3) -> nn.Sequential:
    """Convolution, batch norm and ReLU, keeping the size."""
    return nn.Sequential(
        nn.Conv2d(c_in, c_out, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(c_out),
        nn.ReLU(inplace=True),
    )


def double(x: Tensor) -> Tensor:
    """Twice the height and width."""
    return F.interpolate(x, scale_factor=2.0, mode="bilinear")


def resize(x: Tensor, side: int) -> Tensor:
    """Bilinear, to a square."""
    return x if x.shape[-1] == side else F.interpolate(x, side, mode="bilinear")


def adaptive_conv(x: Tensor, weights: Tensor) -> Tensor:
    """He et al.'s adaptive weight layer: a 1x1 convolution with its own weights for each photo.

    `x` is (B, C, H, W), and `weights` holds C * C numbers a photo in any shape.
    """
    width = x.shape[1]
    return (weights.reshape(-1, width, width) @ x.flatten(2)).view(x.shape)


class Halves(nn.Linear):
    """A linear layer that can also take its input in two parts, whose results add up."""

    def halves(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        left, right = self.weight[:, : first.shape[-1]], self.weight[:, first.shape[-1] :]
        return F.linear(first, left), F.linear(second, right, self.bias)


class AdaptiveWeights(nn.Module):
    """The adaptive layer, its weights predicted from a short vector. It starts as a no-op."""

    def __init__(self, context: int, width: int) -> None:
        super().__init__()
        self.predict = nn.Linear(context, width * width)
        nn.init.zeros_(self.predict.weight)
        self.predict.bias.data = torch.eye(width).flatten()
        self.norm = nn.BatchNorm2d(width)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        return self.norm(adaptive_conv(x, self.predict(context)))


class Steering(nn.Module):
    """A second adaptive layer, to add to the first, whose weights are 0 unless a count is given.

    Whether an object is among the most prominent depends on the others, so each hint is measured
    against its greatest value in the photo. It starts as a no-op.
    """

    HINTS = 32

    def __init__(self, channels: int, context: int, width: int, counts: int) -> None:
        super().__init__()
        self.hint = nn.Sequential(
            nn.GroupNorm(2, channels),
            nn.Conv2d(channels, 2 * self.HINTS, 1),
            nn.ReLU(),
            nn.Conv2d(2 * self.HINTS, self.HINTS, 1),
        )
        self.context = nn.Linear(context, self.HINTS)
        self.counts = nn.Embedding(counts, self.HINTS)
        self.predict = nn.Linear(self.HINTS, width * 2 * self.HINTS)
        for parameter in self.predict.parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor, context: Tensor, given: Tensor) -> Tensor:
        hints = self.hint(x).flatten(2)
        hints = torch.cat([hints.tanh(), (hints - hints.amax(2, keepdim=True)).exp()], 1)
        weights = self.predict((self.counts(given) + 0.1 * self.context(context)).tanh())
        weights = (weights * (given > 0)[:, None]).view(x.shape[0], -1, 2 * self.HINTS)
        return (weights @ hints).unflatten(2, x.shape[2:])


class Up(nn.Module):
    """One decoder step: double the size, join the skip, and correct the coarser mask."""

    def __init__(self, c_in: int, c_skip: int, c_out: int, depth: int) -> None:
        super().__init__()
        self.reduce = conv(c_in, c_out, 1)
        self.mix = nn.Sequential(
            conv(c_out + c_skip, c_out), *(conv(c_out, c_out) for _ in range(depth - 1))
        )
        self.side = nn.Conv2d(c_out, 1, 1)

    def forward(self, x: Tensor, skip: Tensor, logit: Tensor) -> tuple[Tensor, Tensor]:
        x = self.mix(torch.cat([double(self.reduce(x)), skip], 1))
        return x, double(logit) + self.side(x)
