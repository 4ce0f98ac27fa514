"""Records as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from subitize.training.data.records import Record
from subitize.training.nets import Prediction

Columns: TypeAlias = dict[str, Tensor]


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
    lesson: Prediction | None = None
    """What a teacher made of the first photos, before they were reduced and recoloured."""

    @classmethod
    def of(cls, records: Sequence[Record], device: torch.device) -> Self:
        return cls.from_columns(columns(records, device), device)

    @classmethod
    def from_columns(cls, stacked: Columns, device: torch.device) -> Self:
        fields = {name: x.to(device, non_blocking=True).float() for name, x in stacked.items()}
        for name in ("mask", "gaze", "ids", "instances", "classes"):
            fields[name] = fields[name][:, None]
        image, mask = fields.pop("image").permute(0, 3, 1, 2), fields.pop("mask")
        given = 0 * fields["masked"]
        return cls(image=image / 255, mask=mask / 255, given=given, lesson=None, **fields)

    def __len__(self) -> int:
        return len(self.image)

    def __add__(self, other: Self) -> Self:
        names = (name for name in vars(self) if name != "lesson")
        joined: dict[str, Any] = {
            name: torch.cat([vars(self)[name], vars(other)[name]]) for name in names
        }
        return replace(self, **joined)

    def at(self, side: int) -> Self:
        image, mask = rescale(self.image, side), rescale(self.mask, side).clamp(0, 1)
        return replace(self, image=image, mask=mask)


def columns(records: Sequence[Record], device: torch.device) -> Columns:
    """The part of making a batch that reads from disk, into memory that `device` reads quickly."""
    stacked = {}
    for name in Batch.__annotations__.keys() & records[0].dtype.names:
        rows = [record[name] for record in records]
        like = torch.from_numpy(np.array(rows[0]))
        shape, pinned = (len(rows), *like.shape), device.type == "cuda"
        stacked[name] = torch.empty(shape, dtype=like.dtype, device="cpu", pin_memory=pinned)
        np.stack(rows, out=stacked[name].numpy())
    return stacked


def rescale(x: Tensor, side: int) -> Tensor:
    """With the bilinear filter that `Detector` squashes a photo with."""
    return x if x.shape[-1] == side else F.interpolate(x, side, mode="bilinear", antialias=True)
