"""The transformer in int8: ONNX Runtime's fused operators, and training that expects them.

The layers here export, but do not run in PyTorch.
"""

from typing import Any

import torch
from torch import Tensor, nn

# Seven bits: on CPUs without VNNI, pairs of 8-bit products overflow their 16-bit sum.
LEVELS = 64


class Int8Linear(nn.Module):
    """A linear layer with one scale for each output, whose input is quantised as it runs."""

    weight_int8: Tensor
    weight_scale: Tensor

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        scale = weight.abs().amax(1).clamp(min=1e-12) / LEVELS
        self.register_buffer("weight_int8", (weight.T / scale).round().to(torch.int8).contiguous())
        self.register_buffer("weight_scale", scale)
        self.bias = linear.bias

    def forward(self, x: Tensor, gain: Tensor | None = None) -> Tensor:
        """The runtime folds `gain`, a factor for each output, into the weights as it loads them."""
        scale, bias = (t if gain is None else t * gain for t in (self.weight_scale, self.bias))
        return _product(x, self.weight_int8, scale, bias)

    def halves(self, first: Tensor, second: Tensor) -> tuple[Tensor, ...]:
        """As `Halves` does."""
        weights = self.weight_int8[: first.shape[-1]], self.weight_int8[first.shape[-1] :]
        return tuple(
            _product(x, weight, self.weight_scale, bias)
            for x, weight, bias in zip((first, second), weights, (None, self.bias), strict=True)
        )


class Int8Block(nn.Module):
    """timm's transformer block, with its parts under the same names."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.norm1, self.attn, self.ls1 = block.norm1, block.attn, block.ls1
        self.norm2, self.mlp, self.ls2 = block.norm2, block.mlp, block.ls2
        self.attn.qkv, self.attn.proj = Int8Linear(self.attn.qkv), Int8Linear(self.attn.proj)
        self.mlp.fc1, self.mlp.fc2 = Int8Linear(self.mlp.fc1), Int8Linear(self.mlp.fc2)

    def forward(self, x: Tensor, attn_mask: Tensor | None) -> Tensor:
        gain1, gain2 = (getattr(scale, "gamma", None) for scale in (self.ls1, self.ls2))
        x = x + self.attn.proj(self._attend(self.norm1(x), attn_mask), gain1)
        return x + self.mlp.fc2(self._activate(self.mlp.fc1(self.norm2(x))), gain2)

    def _activate(self, x: Tensor) -> Tensor:
        """GELU by way of tanh is a third quicker, and is out by far less than int8's rounding."""
        if type(self.mlp.act) is nn.GELU:
            return _fused("FastGelu", (x,), x.shape)
        return self.mlp.act(x)

    def _attend(self, x: Tensor, bias: Tensor | None) -> Tensor:
        qkv, heads = self.attn.qkv, {"num_heads": self.attn.num_heads}
        if bias is not None:  # which the quicker operator below cannot take
            inputs = *qkv(x).chunk(3, 2), None, None, bias.expand(-1, -1, x.shape[1], -1)
            return _fused("MultiHeadAttention", inputs, x.shape, heads)
        levels, scale, zero = torch.onnx.ops.symbolic_multi_out(
            "DynamicQuantizeLinear",
            (x,),
            dtypes=(torch.uint8, torch.float32, torch.uint8),
            shapes=(x.shape, (), ()),
        )
        inputs = levels, qkv.weight_int8, qkv.bias, scale, qkv.weight_scale, None, zero
        return _fused("QAttention", inputs, x.shape, heads)


def _product(x: Tensor, weight: Tensor, scale: Tensor, bias: Tensor | None) -> Tensor:
    inputs = x, weight, scale, None, bias
    return _fused("DynamicQuantizeMatMul", inputs, (*x.shape[:-1], len(scale)))


def _fused(name: str, inputs: Any, shape: Any, attributes: Any = None) -> Tensor:
    return torch.onnx.ops.symbolic(
        f"com.microsoft::{name}", inputs, attributes, dtype=torch.float32, shape=shape, version=1
    )


def quantise(net: Any) -> None:
    """Swap the shipped network's transformer, and the layer that reads it, in place."""
    net.encoder.blocks = nn.ModuleList(map(Int8Block, net.encoder.blocks))
    net.fuse = Int8Linear(net.fuse)


def dequantise(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """The state of a quantised network as that of a plain one."""
    plain = dict(state)
    for name in state:
        if name.endswith(".weight_int8"):
            weight = name.removesuffix("_int8")
            plain[weight] = (plain.pop(name) * plain.pop(f"{weight}_scale")).T
    return plain


def round_inputs(blocks: nn.Module) -> None:
    """From now on, round each linear layer's input as the runtime will. Gradients pass through."""

    def rounded(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        (x,) = inputs
        exact = x.detach().float()
        low, high = torch.aminmax(exact.flatten(1), dim=1)
        step = ((high - low) / 255).clamp(min=1e-12).view(-1, 1, 1)
        return x + ((exact / step).round() * step - exact).to(x.dtype)

    for layer in blocks.modules():
        if isinstance(layer, nn.Linear):
            layer.register_forward_pre_hook(rounded)
