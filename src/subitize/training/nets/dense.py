"""SSP's backbones: four stages with attention between them, and a fine last map."""

from typing import Any, NamedTuple

import timm
import torch
from timm.layers.cbam import CbamModule
from timm.models import ResNet, VisionTransformer
from torch import Tensor, nn
from torchvision.models import alexnet

from subitize.training.config import ConfigError, CountsAloneNet
from subitize.training.nets.layers import resize

STAGES = 4


class Seen(NamedTuple):
    """Maps of a batch, each (B, channels, S / stride, S / stride)."""

    attended: Tensor
    """What the count is read from."""
    features: Tensor
    """The last stage's own, before its attention."""
    keys: Tensor
    """Alike in cells of the same object."""


class Attention(CbamModule):
    """Channel and then spatial attention. It starts as a no-op, to spare the stages after it."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        nn.init.zeros_(self.channel.fc2.weight)
        nn.init.zeros_(self.spatial.conv.bn.weight)

    def forward(self, x: Tensor) -> Tensor:
        return 4 * super().forward(x)  # each of the two gates starts at a half


class Convolutions(nn.Module):
    def __init__(self, stages: list[nn.Module], widths: list[int], attended: int) -> None:
        super().__init__()
        self.stages, self.attention = nn.ModuleList(stages), _attention(widths, attended)
        self.width = self.key_width = widths[-1]

    def forward(self, x: Tensor) -> Seen:
        for stage, attend in zip(self.stages, self.attention, strict=True):
            x = attend(features := stage(x))
        return Seen(x, features, features)


class Transformer(nn.Module):
    """It has no strides to change, so the photo is scaled until a patch covers `stride` pixels.

    Every token knows the whole photo, which leaves a plain Grad-CAM with no place to point at.
    So tokens count only as far as the class token attends to them.
    """

    width = 128

    def __init__(self, vit: Any, stride: int, attended: int) -> None:
        super().__init__()
        self.stride, self.key_width = stride, vit.embed_dim
        self.patch: int = vit.patch_embed.patch_size[0]
        self.blocks: Any = vit.blocks
        self.norm = vit.norm
        vit.blocks = vit.norm = nn.Identity()
        self.embed = vit
        self.attention = _attention([vit.embed_dim] * STAGES, attended)
        self.last = nn.Sequential(nn.Conv2d(vit.embed_dim, self.width, 1), nn.ReLU())

    def forward(self, image: Tensor) -> Seen:
        cells, prefix = image.shape[-1] // self.stride, self.embed.num_prefix_tokens

        def grid(tokens: Tensor) -> Tensor:
            return tokens[:, prefix:].mT.unflatten(2, (cells, cells))

        x = self.embed.forward_features(resize(image, cells * self.patch))
        *blocks, final = self.blocks
        ends = {len(self.blocks) * stage // STAGES: stage - 1 for stage in range(1, STAGES)}
        for depth, block in enumerate(blocks, 1):
            x = block(x)
            if depth in ends:
                patches = self.attention[ends[depth]](grid(x)).flatten(2).mT
                x = torch.cat([x[:, :prefix], patches], 1)

        queries, keys, _ = final.attn.qkv(final.norm1(x)).chunk(3, 2)
        by_head = grid(queries[:, :1] * keys).unflatten(1, (final.attn.num_heads, -1)).sum(2)
        looks = (final.attn.scale * by_head).flatten(2).softmax(2).view_as(by_head)
        features = grid(self.norm(final(x)))
        attended = self.last(self.attention[-1](features)) * looks.mean(1, keepdim=True) * cells**2
        return Seen(attended, features, grid(keys))


def dense_backbone(spec: CountsAloneNet, pretrained: bool) -> Convolutions | Transformer:
    if spec.backbone == "alexnet":
        layers = alexnet(weights="DEFAULT" if pretrained else None).features
        for pool, stride in zip((2, 5, 12), (2, spec.stride // 8, 1), strict=True):
            layers[pool] = nn.MaxPool2d(3, stride, 1)
        stages = [layers[:3], layers[3:6], layers[6:8], layers[8:]]
        return Convolutions(stages, [64, 192, 384, 256], spec.attended)

    with torch.device("meta"):
        family = timm.create_model(spec.backbone)
    if isinstance(family, VisionTransformer) and family.has_class_token:
        vit = timm.create_model(spec.backbone, pretrained, num_classes=0, dynamic_img_size=True)
        return Transformer(vit, spec.stride, spec.attended)
    if isinstance(family, ResNet):
        net: Any = timm.create_model(spec.backbone, pretrained, output_stride=spec.stride)
        first = nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool, net.layer1)
        widths = [stage["num_chs"] for stage in net.feature_info[1:]]
        return Convolutions([first, net.layer2, net.layer3, net.layer4], widths, spec.attended)
    raise ConfigError(
        f"net: {spec.backbone!r} is not `alexnet`, a ResNet, or a vision transformer with a "
        "class token"
    )


def _attention(widths: list[int], attended: int) -> nn.ModuleList:
    """After each of the last `attended` stages."""
    return nn.ModuleList(
        Attention(width) if stage >= STAGES - attended else nn.Identity()
        for stage, width in enumerate(widths)
    )
