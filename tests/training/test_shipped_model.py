"""The shipped ONNX file and the PyTorch network are one model."""

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from support import EXAMPLES, REPORTS, ROOT, SHARED, needs_shared, run
from training.scenes import draw_set

from subitize import Detector
from subitize.model import SHIPPED
from subitize.training.config import ShippedNet
from subitize.training.export import export
from subitize.training.weights import load_net


def pixels(name, side):
    photo = Image.open(REPORTS / name).convert("RGB")
    return np.array(photo.resize((side, side), Image.Resampling.BILINEAR))[None]


def onnx_outputs(model, square):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options).run(None, {"pixels": square})


@pytest.fixture(scope="module")
def net():
    return load_net()


@pytest.mark.parametrize(("name", "side"), [("ring.png", 192), ("cup.png", 256)])
def test_pytorch_agrees_with_the_int8_file(net, name, side):
    square = pixels(name, side)
    count, mask, gaze, boxes = map(torch.tensor, onnx_outputs(SHIPPED, square))
    with torch.no_grad():
        said = net(torch.tensor(square).permute(0, 3, 1, 2) / 255)
    assert (said.count.softmax(1) - count.softmax(1)).abs().max() < 0.05
    assert (said.masks[-1].sigmoid() - mask.sigmoid()).abs().mean() < 0.02
    densities = torch.stack([said.gaze.flatten(), gaze.flatten()]).softmax(1)
    assert torch.corrcoef(densities)[0, 1] > 0.99
    voting = mask[0, 0, 4::8, 4::8] > 0  # the background's boxes mean nothing
    assert (said.boxes - boxes)[..., voting].abs().mean() < 0.01


@needs_shared
def test_weights_without_merging_or_steering_open_export_and_take_a_count(tmp_path):
    exported = export(load_net(SHARED / "prototype/warm-start.safetensors"))
    (tmp_path / "plain.onnx").write_bytes(exported)
    assert load_net(tmp_path / "plain.onnx").spec == ShippedNet()
    detector = Detector(threads=1, model=tmp_path / "plain.onnx")
    coins = EXAMPLES / "coins.jpg"
    assert (detector.detect(coins).count, len(detector.detect(coins, count=2).objects)) == (4, 2)


def test_fine_tuning_starts_from_the_shipped_file_and_exports(net, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw_set(tmp_path / "mine", 4, ["count"])
    config = ROOT / "configs/fine-tune.toml"
    small = ["steps=2", "batch=2", "sizes=[{side=64}]", "teacher.side=64", "validation=0"]
    trained = run("train", config, "--data", "mine", *(f"--set={s}" for s in small), "--device=cpu")
    assert trained.exit_code == 0, trained.stderr

    tuned = load_net(tmp_path / trained.stdout.strip())
    assert tuned.spec == net.spec
    assert torch.equal(tuned.encoder.merge.projection, net.encoder.merge.projection)
    assert torch.equal(tuned.encoder.patch.weight, net.encoder.patch.weight)
    assert torch.equal(tuned.adaptive.norm.running_mean, net.adaptive.norm.running_mean)
    assert 0 < (tuned.count.weight - net.count.weight).abs().max() < 1e-3

    assert run("export", trained.stdout.strip(), "--out", "mine.onnx").exit_code == 0
    detector = Detector("fast", threads=1, model="mine.onnx")
    assert detector.outputs == {"count", "mask", "gaze", "boxes"}
    assert detector.model_id != Detector().model_id
    assert detector.detect(REPORTS / "cat.png").count == 1
