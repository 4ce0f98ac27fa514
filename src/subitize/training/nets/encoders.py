"""The shipped network's two encoders: DINOv2 for what things are, MobileNetV3 for their edges."""

from typing import Any

import timm
import torch
import torch.nn.functional as F
from timm.layers.patch_embed import resample_patch_embed
from torch import Tensor, nn

from subitize.training.config import ShippedNet
from subitize.training.nets.merging import Merge, Merged

PATCH = 16
TAPS = (3, 7, 9, 11)
POSITION_GRID = 24


class Tokens(nn.Module):
    """DINOv2, its 14-pixel patches resampled to 16 so that tokens line up with the edges."""

    def __init__(self, spec: ShippedNet, pretrained: bool) -> None:
        super().__init__()
        vit: Any = timm.create_model(spec.encoder, pretrained, drop_path_rate=spec.drop_path)
        self.dim: int = vit.embed_dim
        self.blocks, self.norm = vit.blocks, vit.norm
        self.cls = nn.Parameter(vit.cls_token.data + vit.pos_embed.data[:, :1])
        grid = vit.pos_embed.data[:, 1:].reshape(1, *vit.patch_embed.grid_size, -1)
        grid = F.interpolate(
            grid.permute(0, 3, 1, 2), POSITION_GRID, mode="bicubic", antialias=True
        )
        self.pos = nn.Parameter(grid.contiguous())
        self.patch = nn.Conv2d(3, self.dim, PATCH, PATCH)
        weight = resample_patch_embed(vit.patch_embed.proj.weight.data, [PATCH, PATCH])
        self.patch.load_state_dict({"weight": weight, "bias": vit.patch_embed.proj.bias})
        self.merge = Merge(self.dim, spec.merge) if spec.merge else None

    def forward(self, x: Tensor) -> tuple[list[Tensor], Merged | None]:
        """The tokens after each block in `TAPS`, class token first; later ones as they merged."""
        x = self.patch(x)
        x = x + F.interpolate(self.pos, x.shape[-2:], mode="bilinear")
        x = torch.cat([self.cls.expand(x.shape[0], -1, -1), x.flatten(2).transpose(1, 2)], 1)
        taps, merged = [], None
        for depth, block in enumerate(self.blocks):
            x = block(x, attn_mask=merged and merged.weight)
            if depth in TAPS:
                taps.append(self.norm(x))
            if depth == TAPS[0] and self.merge:
                merged = self.merge(x)
                x = merged.tokens
        return taps, merged


class Edges(nn.Module):
    """The first three stages of MobileNetV3: 16, 24 and 40 channels at strides 2, 4 and 8."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        net: Any = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=pretrained)
        stem = nn.Sequential(net.conv_stem, net.bn1, net.blocks[0])
        self.stages = nn.ModuleList([stem, *net.blocks[1:3]])

    def forward(self, x: Tensor) -> list[Tensor]:
        return [x := stage(x) for stage in self.stages]
