"""What the loop, the losses and the export expect of every network."""

from typing import NamedTuple

from torch import Tensor, nn

from subitize.training.config import NetSpec

COUNTS = 5


class Proposals(NamedTuple):
    """K regions of each photo that may be what stands out, and the counts fed back for each."""

    regions: Tensor
    """Zeros and ones, (B, K, h, w)."""
    erased: Tensor | None = None
    """Count logits of the photo with the region erased, (B, K, 5)."""
    alone: Tensor | None = None
    """The same of the region alone."""


class Prediction(NamedTuple):
    """A network's answers for a batch of B photos of side S: those that it has heads for."""

    count: Tensor | None = None  # type: ignore[assignment]
    """Logits, (B, 5)."""
    masks: tuple[Tensor, ...] = ()
    """Logits from coarse to fine; the last is (B, 1, S, S)."""
    gaze: Tensor | None = None
    """Logits, (B, 1, S/8, S/8)."""
    boxes: Tensor | None = None
    """From each cell's centre to its object's left, top, right and bottom, as fractions of the
    side, (B, 4, S/8, S/8)."""
    classes: Tensor | None = None
    """Logits of PASCAL VOC's classes, background first, (B, 21, h, w)."""
    proposals: Proposals | None = None
    """What SUP's mask learns from, while it trains."""


class Network(nn.Module):
    """Takes RGB in 0..1, squashed to a square, and gives a `Prediction`."""

    spec: NetSpec
    """Enough to build it again."""
    sides: dict[str, int]
    """The side that it runs at, for each quality."""
    learns: frozenset[str]
    """The labels that teach it something."""
