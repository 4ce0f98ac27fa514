"""How wrong a prediction is. Each loss is a mean over photos, to which an unlabelled one adds 0."""

import torch
import torch.nn.functional as F
from torch import Tensor

from subitize.training.config import Config, CountsAloneNet, HeNet
from subitize.training.data.batch import Batch
from subitize.training.data.shapes import MOST_IDS
from subitize.training.data.voc import VOID
from subitize.training.nets import Prediction
from subitize.training.nets.base import Proposals
from subitize.training.nets.layers import resize


def losses(said: Prediction, batch: Batch, progress: float, config: Config) -> dict[str, Tensor]:
    """One for each output, named as its weight in `[loss]` is. `progress` runs from 0 to 1."""
    if said.classes is not None:
        truth = batch.classes[:, 0].long()
        logits = resize(said.classes, truth.shape[-1])
        return {"classes": F.cross_entropy(logits, truth, ignore_index=VOID)}
    found = {}
    if isinstance(config.net, CountsAloneNet):  # its mask and its gaze have no labels to meet
        if said.proposals:
            found["mask"] = region_loss(said.masks[0], said.proposals, batch.count).mean()
        said = Prediction(said.count)
    if said.masks:
        if isinstance(config.net, HeNet):
            weights = coarse_to_fine(len(said.masks), progress / config.loss.coarse_to_fine)
            each = sum(
                w * _entropy(m, batch.mask) for w, m in zip(weights, said.masks, strict=True)
            )
        else:
            sides = sum(_entropy(logits, batch.mask) for logits in said.masks[:3])
            each = _structure(said.masks[-1], batch.mask) + (0.7 - 0.5 * progress) * sides
        found["mask"] = (each * batch.mask_weight).mean()
    if said.count is not None:
        found["count"] = count_loss(said.count, batch.count, batch.masked).mean()
    if said.gaze is not None:
        found["gaze"] = (gaze_loss(said.gaze, batch.gaze) * batch.gaze_weight).mean()
    if said.boxes is not None:
        found["boxes"] = box_loss(said.boxes, batch.ids).mean()
    return found


def coarse_to_fine(outputs: int, progress: float) -> list[float]:
    """He et al.'s schedule: all weight starts on the coarsest map, and is handed up to the last."""
    place = min(1, progress) * (outputs - 1)
    return [max(0, 1 - abs(place - level)) for level in range(outputs)]


def count_loss(logits: Tensor, truth: Tensor, masked: Tensor) -> Tensor:
    """Cross-entropy. A mask without a count still says that the count is not 0."""
    said = logits.log_softmax(1)
    only_masked = masked * (truth.sum(1) == 0)
    return -(truth * said).sum(1) - 0.5 * only_masked * said[:, 1:].logsumexp(1)


def region_loss(logits: Tensor, proposals: Proposals, count: Tensor) -> Tensor:
    """Cross-entropy with each region, as far as erasing it counts 0 and it alone keeps the count.

    A photo that counts 0 has no right region, and adds nothing.
    """
    regions, erased, alone = proposals
    trust = torch.ones_like(regions[:, :, 0, 0])
    if erased is not None and alone is not None:
        trust = erased.softmax(2)[..., 0] * (alone.softmax(2) * count[:, None]).sum(2)
    trust = trust * (count.argmax(1, keepdim=True) > 0)
    each = F.binary_cross_entropy_with_logits(logits.expand_as(regions), regions, reduction="none")
    return (trust * each.mean((2, 3))).mean(1) / (trust.mean() + 1e-6)


def gaze_loss(logits: Tensor, density: Tensor) -> Tensor:
    """KL divergence, plus one minus the correlation."""
    said = resize(logits, density.shape[-1]).flatten(1).log_softmax(1)
    truth = F.normalize(density.flatten(1) + 1e-9, p=1)
    flat = 1 / truth.shape[1]
    divergence = (truth * (truth.log() - said)).sum(1)
    return divergence + 1 - F.cosine_similarity(truth - flat, said.exp() - flat)


def box_loss(distances: Tensor, ids: Tensor) -> Tensor:
    """One minus the IoU of each cell's box with its object's, small objects weighted up."""
    side, cells, device = ids.shape[-1], distances.shape[-1], ids.device
    member = ids == torch.arange(MOST_IDS + 1, device=device).view(1, -1, 1, 1)
    edges = torch.arange(side, device=device) / side
    spans = torch.stack([member.any(2), member.any(3)], 1)
    first, last = torch.where(spans, edges, 1).amin(3), torch.where(spans, edges, 0).amax(3)
    boxes = torch.cat([first, last + 1 / side], 1)

    owner = F.interpolate(ids, cells, mode="nearest-exact").long().flatten(1)
    centres = (torch.arange(cells, device=device) + 0.5) / cells
    x, y = centres.repeat(cells), centres.repeat_interleave(cells)
    left, top, right, bottom = boxes.gather(2, owner[:, None].expand(-1, 4, -1)).unbind(1)
    truth = torch.stack([x - left, y - top, right - x, bottom - y], 1).clamp(min=1e-3)
    said = distances.flatten(2)

    def area(reach: Tensor) -> Tensor:
        return (reach[:, 0] + reach[:, 2]) * (reach[:, 1] + reach[:, 3])

    both = area(torch.minimum(said, truth))
    error = 1 - both / (area(said) + area(truth) - both) + 0.5 * (said - truth).abs().sum(1)
    weight = (owner > 0) / member.sum((2, 3)).gather(1, owner).clamp(min=16) ** 0.75
    several = 1 + (owner.amax(1) > 1)
    return several * (error * weight).sum(1) / (weight.sum(1) + 1e-6)


def _entropy(logits: Tensor, mask: Tensor) -> Tensor:
    truth = F.avg_pool2d(mask, mask.shape[-1] // logits.shape[-1])
    return F.binary_cross_entropy_with_logits(logits, truth, reduction="none").mean((1, 2, 3))


def _structure(logits: Tensor, mask: Tensor) -> Tensor:
    """Cross-entropy plus one minus the soft IoU, both with more weight near outlines."""
    around = F.avg_pool2d(F.avg_pool2d(mask, 4), 7, 1, 3, count_include_pad=False)
    weight = 1 + 4 * (resize(around, mask.shape[-1]) - mask).abs()

    def total(x: Tensor | int) -> Tensor:
        return (x * weight).sum((1, 2, 3))

    entropy = F.binary_cross_entropy_with_logits(logits, mask, reduction="none")
    said, slack = logits.sigmoid(), 0.002 * mask[0].numel()
    overlap = (total(said * mask) + slack) / (total(said + mask - said * mask) + slack)
    return total(entropy) / total(1) + 1 - overlap
