"""A PyTorch network to the one ONNX file that `Detector` runs and that training can start from."""

import copy
import hashlib
import json
import warnings
from typing import Any

import onnx
import onnxscript.optimizer
import torch
from torch import Tensor, nn

from subitize.model import FORMAT_VERSION
from subitize.training.int8 import quantise
from subitize.training.nets import Network, Prediction
from subitize.training.nets.encoders import PATCH
from subitize.training.nets.shipped import Net
from subitize.training.weights import ONNX_PREFIX


class _FromPixels(nn.Module):
    """Takes the bytes of a photo as they are, so that preprocessing travels with the weights."""

    def __init__(self, net: Network) -> None:
        super().__init__()
        self.net = net

    def forward(self, pixels: Tensor, *given: Tensor) -> tuple[Tensor, ...]:
        return tuple(_outputs(self.net(pixels.permute(0, 3, 1, 2).float() / 255, *given)).values())


def _outputs(said: Prediction) -> dict[str, Tensor]:
    mask = said.masks[-1] if said.masks else None
    outputs = {"count": said.count, "mask": mask, "gaze": said.gaze, "boxes": said.boxes}
    return {name: value for name, value in outputs.items() if value is not None}


def export(net: Network, int8: bool = True) -> bytes:
    """The file's content, with the outputs that the network has, for one square photo.

    The shipped network takes any side that is a multiple of 16, and `int8` quantises its
    transformer. The others keep the side that they were built for, and stay in float32.
    """
    net = copy.deepcopy(net).eval()
    side = net.sides["balanced"]
    shapes: Any = None
    with torch.no_grad():
        names = list(_outputs(net(torch.zeros(1, 3, side, side))))
    inputs = {"pixels": torch.zeros(1, side, side, 3, dtype=torch.uint8)}
    if isinstance(net, Net):
        any_side = PATCH * torch.export.Dim("patches", min=4, max=64)
        shapes = torch.export.ShapesCollection()
        shapes[inputs["pixels"]] = {1: any_side, 2: any_side}
        if net.steering:
            inputs["given"] = torch.zeros(1, dtype=torch.int64)
        if int8:
            quantise(net)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _FromPixels(net).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=names,
            dynamic_shapes=shapes,
            opset_version=20,
            optimize=False,  # it would fold batch norms and rename weights; the runtime folds them
            verbose=False,
        )
    assert program is not None
    onnxscript.optimizer.fold_constants(
        program.model,
        should_fold=lambda node: (
            False if any(v and str(v.name).startswith(ONNX_PREFIX) for v in node.inputs) else None
        ),
    )
    onnxscript.optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    if "given" in inputs:  # an input with an initialiser may be left out
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(inputs["given"].numpy(), "given")
        )
    return _described(model, net).SerializeToString()


def _described(model: onnx.ModelProto, net: Network) -> onnx.ModelProto:
    """Swap the exporter's notes, which hold local paths, for what a user of the file needs."""
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    onnx.helper.set_model_props(
        model,
        {
            "subitize_format": str(FORMAT_VERSION),
            "identity": hashlib.sha256(graph.SerializeToString()).hexdigest()[:16],
            "sides": json.dumps(net.sides),
            "net": net.spec.model_dump_json(),
            "input": "upright sRGB as uint8, squashed to (1, side, side, 3) by a bilinear filter",
            "terms": "see the model card that comes with subitize",
        },
    )
    return model
