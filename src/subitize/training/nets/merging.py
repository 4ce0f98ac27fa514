"""Tokens that say the same thing go through the transformer's later blocks as one."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

FEATURES = 96
CAUTION = 160
"""Outside training, a token's worth rises by their number over this, to the power 0.4.

So the network trains on a harder and cheaper case than it meets, and a finer grid, where any one
token has closer neighbours, does not lose whole surfaces.
"""


class Merged(NamedTuple):
    tokens: Tensor
    """The class token, then the mean of each group, (B, 1 + K, D)."""
    weight: Tensor
    """The log of each group's size, to add to attention's logits, (B, 1, 1, 1 + K)."""
    group: Tensor
    """Where each of the original tokens went, (B, 1 + N)."""

    def spread(self, x: Tensor) -> Tensor:
        """From one row for each group back to one for each token."""
        rows = self.group + x.shape[1] * torch.arange(x.shape[0], device=x.device)[:, None]
        return F.embedding(rows, x.flatten(0, 1))


class Merge(nn.Module):
    """A token stays if it is far from every token that matters more; the rest join the nearest.

    So a busy photo keeps more tokens than a plain one. `training/redundancy.py` fits the buffers.
    """

    projection: Tensor
    """To how much a token matters, and then to its place in the space that distance is taken in."""
    threshold: Tensor

    def __init__(self, dim: int, share: float) -> None:
        super().__init__()
        self.share = share
        self.register_buffer("projection", torch.zeros(dim, 1 + FEATURES))
        self.register_buffer("threshold", torch.tensor(-1.0))  # until it is fitted, all stay

    def worth(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """What it would cost to lose each, (B, N), and their squared distances, (B, N, N)."""
        with torch.autocast(patches.device.type, enabled=False):
            seen = F.layer_norm(patches.detach().float(), patches.shape[-1:]) @ self.projection
            matters, place = seen[..., :1], seen[..., 1:]
            length, ones = place.square().sum(2, keepdim=True), torch.ones_like(matters)
            apart = (
                torch.cat([-2 * place, length, ones], 2) @ torch.cat([place, ones, length], 2).mT
            )
        lesser = (matters.mT <= matters).float()
        return (apart + 1e4 * lesser).amin(2) * matters[..., 0].exp(), apart

    def forward(self, tokens: Tensor) -> Merged:
        patches = tokens[:, 1:]
        worth, apart = self.worth(patches)
        if not self.training:
            number = torch.ones_like(worth).sum(1, keepdim=True)
            worth = worth * (number / CAUTION).clamp(min=1) ** 0.4
        elif tokens.requires_grad:  # the earlier blocks are learning, so their tokens drift
            self.threshold.lerp_(worth.quantile(self.share), 0.03)
        stays = worth > self.threshold
        own = stays.long().cumsum(1) - 1
        nearest = own.gather(1, (apart + 1e4 * (~stays).float()[:, None]).argmin(2))
        group = F.pad(1 + torch.where(stays, own, nearest), (1, 0))

        groups = group.max().item() + 1  # the other photos of a batch get empty groups
        torch._check(groups >= 2)
        members = group[:, None] == torch.arange(groups, device=group.device)[:, None]
        members = members.to(tokens.dtype)
        size = members.sum(2, keepdim=True).clamp(min=1e-20)
        return Merged(members @ tokens / size, size.log().mT[:, None], group)
