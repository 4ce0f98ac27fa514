"""Take the heads and neurons that matter least out of a trained transformer.

This is the Optimal Brain Surgeon (Hassibi and Stork, 1993), a layer at a time: those that stay are
refitted to stand in for those that go, so a neuron that others can replace costs little.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from subitize.training.config import ConfigError, ShippedNet
from subitize.training.nets.shipped import Net
from subitize.training.redundancy import nudged

_AT_ONCE = 64
"""Channels removed between two refits."""


class _Pair(NamedTuple):
    """Two linear layers, of which the second reads what the first gives in units of `unit`."""

    first: nn.Linear
    second: nn.Linear
    unit: int


def narrowed(wide: Net, spec: ShippedNet, images: Iterable[Tensor]) -> Net:
    """A network of that shape with what `wide` knows. A decoder of other widths starts afresh."""
    net = Net(spec).to(wide.mean.device)
    own = net.state_dict()
    fresh = ("ups.", "last.", "box.") if spec.decoder != wide.spec.decoder else ()
    same = {
        name: value
        for name, value in wide.state_dict().items()
        if value.shape == own[name].shape and not name.startswith(fresh)
    }
    net.load_state_dict(same, strict=False)

    pairs = zip(_pairs(wide), _pairs(net), strict=True)
    changed = {old: new for old, new in pairs if old.second.weight.shape != new.second.weight.shape}
    if any(new.second.in_features > old.second.in_features for old, new in changed.items()):
        raise ConfigError("`net.heads` and `net.neurons` cannot be more than the `start` has")
    if changed:
        seen, felt = _moments(wide.eval(), [pair.second for pair in changed], images)
        for old, new in changed.items():
            _refit(old, new, seen[old.second], felt[old.second])
    return net


def _pairs(net: Net) -> Iterator[_Pair]:
    block: Any
    for block in net.encoder.blocks:
        yield _Pair(block.attn.qkv, block.attn.proj, block.attn.head_dim)
        yield _Pair(block.mlp.fc1, block.mlp.fc2, 1)


def _moments(
    net: Net, layers: list[nn.Linear], images: Iterable[Tensor]
) -> tuple[dict[nn.Linear, Any], ...]:
    """The second moments of each layer's input, with a 1 for its bias, and of its gradient."""
    inputs: dict[nn.Linear, Tensor] = {}
    outputs: dict[nn.Linear, Tensor] = {}
    seen: dict[nn.Linear, Any] = defaultdict(int)
    felt: dict[nn.Linear, Any] = defaultdict(int)

    def catch(layer: nn.Linear, given: tuple[Tensor], output: Tensor) -> None:
        inputs[layer], outputs[layer] = given[0].detach(), output

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(catch))
        for image in images:
            pulls = torch.autograd.grad(nudged(net(image)), list(outputs.values()))
            for layer, pull in zip(outputs, pulls, strict=True):
                pull = F.normalize(pull, dim=(1, 2)).flatten(0, 1)  # type: ignore[arg-type]
                x = F.pad(inputs[layer].flatten(0, 1), (0, 1), value=1)
                x = x * pull.norm(dim=1, keepdim=True) ** 0.35  # the tokens that matter count more
                seen[layer] += (x.T @ x).double()
                felt[layer] += (pull.T @ pull).double()
    return seen, felt


@torch.no_grad()
def _refit(old: _Pair, new: _Pair, seen: Tensor, felt: Tensor) -> None:
    weight = torch.cat([old.second.weight, old.second.bias[:, None]], 1).double()
    damping = 1e-2 * seen.diag().mean() + 1e-12
    inverse = torch.linalg.inv(seen + damping * torch.eye(len(seen), device=seen.device))
    kept = torch.arange(len(seen), device=seen.device)
    while (surplus := len(kept) - 1 - new.second.in_features) > 0:
        units = torch.arange(len(kept) - 1, device=seen.device).view(-1, old.unit)
        parts, blocks = weight.T[units], inverse[units[:, :, None], units[:, None]]
        harm = (torch.linalg.solve(blocks, parts) * (parts @ felt)).sum((1, 2))
        gone = units[harm.argsort()[: max(1, min(surplus, _AT_ONCE) // old.unit)]].flatten()
        stand_ins = torch.linalg.solve(inverse[gone][:, gone], inverse[gone])
        stays = torch.ones_like(kept, dtype=torch.bool).index_fill(0, gone, False)
        weight = (weight - weight[:, gone] @ stand_ins)[:, stays]
        inverse = (inverse - inverse[:, gone] @ stand_ins)[stays][:, stays]
        kept = kept[stays]
    new.second.load_state_dict({"weight": weight[:, :-1], "bias": weight[:, -1]})
    for name, value in old.first.state_dict().items():  # queries, keys and values go together
        rows = value.unflatten(0, (-1, old.second.in_features))[:, kept[:-1]]
        new.first.get_parameter(name).copy_(rows.flatten(0, 1))
