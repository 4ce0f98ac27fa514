"""Records as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from subitize.training.data.records import Record

Columns: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Batch:
    """B photos of side S. The fields mean what they do in `records.layout`."""

    image: Tensor
    """RGB from 0 to 1, (B, 3, S, S)."""
    mask: Tensor
    """From 0 to 1, (B, 1, S, S). The other maps are (B, 1, h, w) too."""
    gaze: Tensor
    ids: Tensor
    instances: Tensor
    classes: Tensor
    count: Tensor
    mask_weight: Tensor
    gaze_weight: Tensor
    counted: Tensor
    masked: Tensor
    cutout: Tensor
    given: Tensor
    """The count to steer by, or 0. No record has one."""

    @classmethod
    def of(cls, records: Sequence[Record], device: torch.device) -> Self:
        return cls.from_columns(columns(records), device)

    @classmethod
    def from_columns(cls, stacked: Columns, device: torch.device) -> Self:
        fields = {name: torch.from_numpy(x).to(device).float() for name, x in stacked.items()}
        for name in ("mask", "gaze", "ids", "instances", "classes"):
            fields[name] = fields[name][:, None]
        image, mask = fields.pop("image").permute(0, 3, 1, 2), fields.pop("mask")
        return cls(image=image / 255, mask=mask / 255, given=0 * fields["masked"], **fields)

    def __len__(self) -> int:
        return len(self.image)

    def __add__(self, other: Self) -> Self:
        return type(self)(**{k: torch.cat([v, vars(other)[k]]) for k, v in vars(self).items()})

    def at(self, side: int) -> Self:
        resized = {"image": rescale(self.image, side), "mask": rescale(self.mask, side).clamp(0, 1)}
        return type(self)(**vars(self) | resized)


def columns(records: Sequence[Record]) -> Columns:
    """The part of making a batch that reads from disk."""
    names = [name for name in Batch.__annotations__ if name != "given"]
    return {name: np.stack([r[name] for r in records]) for name in names}


def rescale(x: Tensor, side: int) -> Tensor:
    """With the bilinear filter that `Detector` squashes a photo with."""
    return x if x.shape[-1] == side else F.interpolate(x, side, mode="bilinear", antialias=True)
