"""Weights in files: safetensors checkpoints, and ONNX exports. Neither format can run code."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnx
import torch
from google.protobuf.message import DecodeError
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from subitize.errors import ModelError
from subitize.files import whole_file
from subitize.model import FORMAT_VERSION, SHIPPED
from subitize.training.config import ConfigError, CountsAloneNet, NetSpec, ShippedNet
from subitize.training.int8 import dequantise
from subitize.training.nets import Network, build

ONNX_PREFIX = "net."
CHECKPOINT_VERSION = 1
_RESUME = "resume."


@dataclass(frozen=True)
class Checkpoint:
    spec: NetSpec
    weights: dict[str, Tensor]
    notes: dict[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold, such as the run's config."""
    resume: dict[str, Tensor] = field(default_factory=dict)
    """What an unfinished run needs beside its weights."""

    def write(self, path: Path) -> None:
        tensors = self.weights | {_RESUME + name: value for name, value in self.resume.items()}
        # Copies, because safetensors refuses the tensors that two layers share.
        copies = {name: value.cpu().contiguous().clone() for name, value in tensors.items()}
        metadata = {
            "subitize_checkpoint": str(CHECKPOINT_VERSION),
            "net": self.spec.model_dump_json(),
            "notes": json.dumps(self.notes),
        }
        with whole_file(path) as file:
            file.write(save(copies, metadata))


def read_checkpoint(path: Path) -> Checkpoint:
    """A file that does not say which network it holds is taken to hold the shipped one."""
    try:
        tensors, metadata = (_read_onnx if path.suffix.lower() == ".onnx" else _read_tensors)(path)
    except (DecodeError, SafetensorError) as error:
        raise ModelError(f"{path}: neither safetensors nor ONNX ({error})") from error
    versions = {"subitize_checkpoint": CHECKPOINT_VERSION, "subitize_format": FORMAT_VERSION}
    if any(int(metadata.get(key, 0)) > known for key, known in versions.items()):
        raise ModelError(f"{path}: made by a newer subitize; upgrade to use it")
    described = metadata.get("net")
    resume = [name for name in tensors if name.startswith(_RESUME)]
    return Checkpoint(
        spec=TypeAdapter(NetSpec).validate_json(described) if described else ShippedNet(),
        resume={name.removeprefix(_RESUME): tensors.pop(name) for name in resume},
        weights=tensors,
        notes=json.loads(metadata.get("notes", "{}")),
    )


def load_net(path: Path = SHIPPED) -> Network:
    """The network in a safetensors checkpoint or in a file made by `subitize export`."""
    checkpoint = read_checkpoint(path)
    net = build(checkpoint.spec).eval()
    if set(net.parameters()) - _take(net, checkpoint, path):
        raise ModelError(f"{path}: holds the weights of another network")
    return net


def start_from(net: Network, path: Path) -> None:
    """Take the parts that `net` has in common with the network in the file."""
    checkpoint = read_checkpoint(path)
    if isinstance(net.spec, CountsAloneNet) and not isinstance(checkpoint.spec, CountsAloneNet):
        raise ConfigError(
            f"{path}: may have learned from masks; a network that learns from counts alone "
            "starts only from another such"
        )
    _take(net, checkpoint, path)


def _take(net: Network, checkpoint: Checkpoint, path: Path) -> set[Tensor]:
    """Load by name, and give the tensors of `net` that were filled."""
    own = net.state_dict(keep_vars=True)
    common = {name: value for name, value in checkpoint.weights.items() if name in own}
    clashes = [name for name, value in common.items() if value.shape != own[name].shape]
    if clashes or not common:
        cause = f"its {clashes[0]} has another shape" if clashes else "no part has the same name"
        raise ModelError(f"{path}: holds the weights of another network; {cause}")
    net.load_state_dict(common, strict=False)
    return {own[name] for name in common}


def _read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    with safe_open(path, "pt") as file:
        names = file.keys()
        return {name: file.get_tensor(name) for name in names}, file.metadata() or {}


def _read_onnx(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    model = onnx.load(path, "protobuf", load_external_data=False)
    state = {
        stored.name.removeprefix(ONNX_PREFIX): torch.tensor(onnx.numpy_helper.to_array(stored))
        for stored in model.graph.initializer
        if stored.name.startswith(ONNX_PREFIX)
    }
    return dequantise(state), {entry.key: entry.value for entry in model.metadata_props}
