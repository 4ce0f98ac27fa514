"""A network with all that changes as it learns: its optimiser and its running average."""

import copy
import math
from collections import defaultdict

import torch
from torch import Tensor, nn

from subitize.training.config import Config, ConfigError, Optimiser
from subitize.training.int8 import round_inputs
from subitize.training.nets import Network
from subitize.training.nets.shipped import Net

_NO_DECAY = ("encoder.pos", "encoder.cls")


class Learner:
    def __init__(self, net: Network, config: Config) -> None:
        self.net, self._how, self._steps = net, config.optimiser, config.steps
        groups = defaultdict(list)
        for name, rate in learning_rates(net, self._how).items():
            parameter = net.get_parameter(name).requires_grad_(rate > 0)
            decays = parameter.ndim > 1 and name not in _NO_DECAY
            if rate:
                groups[rate, self._how.weight_decay * decays].append(parameter)
        if not groups:
            raise ConfigError("optimiser.rates: every part of the network is frozen")
        self.optimiser = torch.optim.AdamW(
            [{"params": p, "peak": rate, "weight_decay": d} for (rate, d), p in groups.items()],
            fused=True,
        )
        self.result = copy.deepcopy(net) if self._how.average else net
        """The network to validate and to keep."""
        self._rounding = False

    def before(self, step: int) -> None:
        """Set everything that depends on how far the run has come."""
        how, progress = self._how, step / self._steps
        warmth = min(1, (step + 1) / max(1, how.warmup * self._steps))
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak"] * warmth * (0.51 + 0.49 * math.cos(math.pi * progress))
        self.net.train()
        for layer in self.net.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d) and (
                how.freeze_norms or not layer.weight.requires_grad
            ):
                layer.eval()
        if how.int8_from is not None and progress >= how.int8_from and not self._rounding:
            assert isinstance(self.net, Net)
            round_inputs(self.net.encoder.blocks)
            self._rounding = True

    @torch.no_grad()
    def after(self, step: int) -> None:
        """The average leans on the latest steps, and on about 650 of them in a long run."""
        if self.result is not self.net:
            torch._foreach_lerp_(
                _floats(self.result), _floats(self.net), max(0.0015, 4 / (step + 4))
            )

    @torch.no_grad()
    def retreat(self, start: dict[str, Tensor]) -> None:
        """Move part of the way back to these weights, which restores much that was forgotten."""
        for name, parameter in self.result.named_parameters():
            if name in start:
                parameter.lerp_(start[name].to(parameter), self._how.retreat)

    def state(self) -> dict[str, Tensor]:
        """All but `result`."""
        state = {
            f"optimiser.{index}.{name}": value
            for index, moments in self.optimiser.state_dict()["state"].items()
            for name, value in moments.items()
        }
        if self.result is not self.net:
            state |= self.net.state_dict(prefix="net.")
        return state

    def restore(self, result: dict[str, Tensor], state: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, value in state.items():
            part, _, name = key.partition(".")
            parts[part][name] = value
        self.result.load_state_dict(result)
        self.net.load_state_dict(parts["net"] or result)
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        parameters = [p for group in self.optimiser.param_groups for p in group["params"]]
        for key, value in parts["optimiser"].items():
            index, name = key.split(".")
            # Fused AdamW takes for granted that a moment is laid out as its parameter is.
            like = parameters[int(index)]
            moments[int(index)][name] = torch.empty_like(like).copy_(value) if value.ndim else value
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})


def learning_rates(net: Network, how: Optimiser) -> dict[str, float]:
    """Each parameter takes the rate of the smallest part in `rates` that holds it."""

    def holds(part: str, name: str) -> bool:
        return f"{name}.".startswith(f"{part}.")

    names = [name for name, parameter in net.named_parameters() if parameter.requires_grad]
    for part in how.rates:
        if not any(holds(part, name) for name in net.state_dict()):
            parts = ", ".join(name for name, _ in net.named_children())
            raise ConfigError(f"optimiser.rates: this network has no `{part}`; it has {parts}")
    rates = {}
    for name in names:
        part = max((part for part in how.rates if holds(part, name)), key=len, default="")
        rates[name] = how.rates.get(part, how.rate) * how.layer_decay ** _blocks_above(net, name)
    return rates


def _blocks_above(net: Network, name: str) -> int:
    """How many of the transformer's blocks come after the parameter."""
    if not (isinstance(net, Net) and name.startswith("encoder.")) or name.startswith(
        "encoder.norm"
    ):
        return 0
    passed = int(name.split(".")[2]) + 1 if name.startswith("encoder.blocks") else 0
    return len(net.encoder.blocks) - passed


def _floats(net: Network) -> list[Tensor]:
    return [t for t in (*net.parameters(), *net.buffers()) if t.is_floating_point()]
