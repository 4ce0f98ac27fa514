"""Fit `Merge` to a network: which tokens, and which differences between them, its answers feel.

No label is needed. Random nudges to the outputs are sent back to the tokens, and the gradients'
second moment (the Fisher information) is the measure of distance.
"""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor

from subitize.training.nets import Prediction
from subitize.training.nets.layers import resize
from subitize.training.nets.merging import FEATURES, Merge
from subitize.training.nets.shipped import Net

PHOTOS = 200
"""Enough to fit on."""
EMPHASIS = 0.3
"""The power of a token's gradient that its distance is multiplied by."""


def fit_merging(net: Net, images: Iterable[Tensor]) -> None:
    """Set the threshold so that `net.spec.merge` of these photos' tokens are merged away.

    A network that came with its merging fitted has learned to work with it, and keeps it.
    """
    merge = net.eval().encoder.merge
    assert merge is not None
    if merge.threshold >= 0:
        return
    tokens, pulls = zip(*(_pull(net, merge, image) for image in images), strict=True)
    seen = F.layer_norm(torch.cat([t.flatten(0, 1) for t in tokens]), (net.encoder.dim,)).double()
    seen -= seen.mean(0)

    strength = torch.cat([pull.norm(dim=2).flatten() for pull in pulls]).double()
    ridge = 100 * torch.eye(net.encoder.dim, device=seen.device)
    matters = torch.linalg.solve(seen.T @ seen + ridge, seen.T @ (strength + 0.05).log())

    gradients = torch.cat([pull.flatten(0, 1) for pull in pulls]).double()
    variances, axes = torch.linalg.eigh(gradients.T @ gradients)
    felt = axes * variances.clamp(min=0).sqrt()
    felt = felt @ torch.linalg.eigh((seen @ felt).T.cov())[1][:, -FEATURES:]
    felt /= (seen @ felt).std(0).norm() + 1e-12

    merge.projection.copy_(torch.cat([EMPHASIS * matters[:, None], felt], 1))
    worth = torch.cat([merge.worth(t)[0].flatten() for t in tokens])
    merge.threshold.copy_(worth.quantile(merge.share).clamp(min=0))


def _pull(net: Net, merge: Merge, image: Tensor) -> tuple[Tensor, Tensor]:
    """The patch tokens as they reach `merge`, and their gradients at a mean length of 1."""
    reached: list[Tensor] = []

    def catch(_: Merge, inputs: tuple[Tensor]) -> Tensor:
        reached.append(inputs[0].detach().requires_grad_())
        return reached[0]

    with merge.register_forward_pre_hook(catch):
        pull = torch.autograd.grad(_nudged(net(image)), reached)[0][:, 1:].float()
    scale = pull.norm(dim=2, keepdim=True).mean(1, keepdim=True)
    return reached[0].detach()[:, 1:].float(), pull / (scale + 1e-20)


def _nudged(said: Prediction) -> Tensor:
    """The mask is nudged in patches and where it is unsure, and small objects count in full."""
    assert said.count is not None
    assert said.gaze is not None
    mask = said.masks[-1]
    belief = (mask.detach() / 1.5).sigmoid()
    noise = sum(resize(torch.randn_like(mask[..., :n, :n]), mask.shape[-1]) for n in (8, 32))
    area = belief.sum((1, 2, 3), keepdim=True) + 0.02 * mask[0].numel()
    total = 80 * (mask * belief * (1 - belief) * noise / area).sum()
    for logits in (said.count, said.gaze.flatten(1)):
        odds = logits.log_softmax(1)
        total += (odds * (odds.detach() / 2).exp() * torch.randn_like(odds)).sum()
    return total
