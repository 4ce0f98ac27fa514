"""SSP and SUP, on tiny untrained backbones."""

import runpy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from pytorch_grad_cam import GradCAM
from support import ROOT
from training.scenes import draw_set, tiny_config

from subitize import Detector
from subitize.evaluation.datasets import open_dataset
from subitize.evaluation.methods import Model
from subitize.evaluation.run import evaluate
from subitize.runtime import Network
from subitize.training.config import ConfigError, CountsAloneNet, Gaze, read_config
from subitize.training.export import export
from subitize.training.loop import train
from subitize.training.losses import region_loss
from subitize.training.nets import build
from subitize.training.nets.base import Proposals
from subitize.training.nets.maps import gaze_logits, rarity, spread
from subitize.training.nets.sup import erase
from subitize.training.run import Places
from subitize.training.weights import load_net, read_checkpoint

BACKBONES = ["test_resnet", "alexnet", "test_vit"]
POP_OUT = runpy.run_path(str(ROOT / "benchmarks/counts_alone/pop_out.py"))


def config(kind="ssp", backbone="test_resnet", **changes):
    net = {"kind": kind, "backbone": backbone, "side": 64, "update": {"side": 64}}
    return tiny_config(**{"net": net, "name": kind, "steps": 2} | changes)


def same(weights, others):
    return all(torch.equal(value, others[name]) for name, value in weights.items())


@pytest.mark.parametrize("backbone", BACKBONES)
def test_our_grad_cam_is_the_packages(backbone):
    class Counter(torch.nn.Sequential):
        def forward(self, image):
            return self[0](image).count

    torch.manual_seed(0)
    net, photos = build(config(backbone=backbone).net).eval(), torch.rand(2, 3, 64, 64)
    net.pool = torch.nn.Sequential(last_map := torch.nn.Identity(), net.pool)
    with torch.no_grad():  # so that attention acts, and the ReLU has something to cut
        for parameter in net.backbone.attention.parameters():
            parameter.normal_(std=0.3)
        net.count.bias.copy_(torch.eye(5)[2] * 100)
        net.count.weight[2] = torch.randn(net.backbone.width)
        mean = net.look(photos)[0].attended.mean((0, 2, 3))
        net.count.weight[2] -= mean * (net.count.weight[2] @ mean) / (mean @ mean)
        net.count.weight[2] /= (net.count.weight[2] * mean).norm()
        assert net.grad_cam(*net.look(photos)).shape == (2, 1, 8, 8)
        ours = net(photos).masks[-1][:, 0].sigmoid().numpy()
    with GradCAM(Counter(net), [last_map]) as package:
        theirs = package(photos, targets=None)  # the likeliest class
    assert theirs.std() > 0.05
    # The package stretches its map once more after enlarging it.
    ours -= ours.min((1, 2), keepdims=True)
    np.testing.assert_allclose(ours / ours.max((1, 2), keepdims=True), theirs, atol=1e-3)


def test_the_papers_network_has_attention_after_each_stage_and_maps_at_an_eighth():
    with torch.device("meta"):
        net = build(read_config(ROOT / "configs/counts-alone/paper.toml").net).eval()
        assert net.look(torch.zeros(1, 3, 224, 224))[0].attended.shape == (1, 2048, 28, 28)
    assert [layer.channel.fc1.in_channels for layer in net.backbone.attention] == [
        256 * 2**stage for stage in range(4)
    ]


def test_no_label_but_the_count_reaches_training(places, machine):
    """With every other label, even an unreadable one, the weights are those from counts alone."""
    bare = Places(places.data / "bare", places.data / "bare/runs")
    draw_set(bare.data / "discs", labels=["count"])
    (places.data / "discs/masks/photo01.png").write_bytes(b"no picture")
    (places.data / "discs/boxes.csv").write_text("image,x0,y0,x1,y1\nphoto02,1,1,30,30\n")
    for run in (config(), config("sup", start=["ssp"])):
        labelled, counted = (read_checkpoint(train(run, p, machine)) for p in (places, bare))
        assert same(labelled.weights, counted.weights)
        assert labelled.notes["data"] == counted.notes["data"]


def test_an_empty_mask_is_not_taken_for_a_count(places, machine):
    (places.data / "discs/counts.csv").unlink()
    with pytest.raises(ValueError, match="0 of those have a label that this network learns from"):
        train(config(), places, machine)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"teacher": {"weights": "shipped"}}, "counts alone"),
        ({"composites": {}}, "counts alone"),
        ({"data": [{"path": "discs", "objects": "discs"}]}, "counts alone"),
        ({"data": [{"path": "discs", "boxes_as_masks": True}]}, "counts alone"),
        ({"kind": "sup"}, "needs a trained `ssp` run"),
    ],
)
def test_a_config_that_would_bring_in_masks_is_refused(changes, message):
    with pytest.raises(ValidationError, match=message):
        config(**changes)


def test_weights_that_learned_from_masks_are_refused(places, machine):
    with pytest.raises(ConfigError, match="may have learned from masks"):
        train(config(start=["shipped"]), places, machine)


def test_a_backbone_of_another_family_is_named():
    with pytest.raises(ConfigError, match="'test_efficientnet' is not `alexnet`, a ResNet"):
        build(CountsAloneNet(kind="ssp", backbone="test_efficientnet"))


def test_ssp_finds_discs_from_their_counts(tmp_path, machine):
    samples = open_dataset(draw_set(tmp_path / "discs", 3, ["count"]))
    still = {"crop_counted": 0, "tilt": 0, "colour": False}
    run = config(steps=40, optimiser={"rate": 8e-3}, augment=still)
    net = load_net(train(run, Places(tmp_path, tmp_path / "runs"), machine))
    squares = np.stack([sample.load_photo().resized((64, 64)) for sample in samples])
    said = net(torch.tensor(squares).permute(0, 3, 1, 2) / 255)
    assert said.count.argmax(1).tolist() == [0, 1, 2]
    discs, mask = squares[2, ..., 0] > 200, said.masks[-1][2, 0].sigmoid().detach().numpy()
    assert mask[discs].mean() > mask[~discs].mean() + 0.1


@pytest.mark.parametrize(("backbone", "last"), [("alexnet", "ssp"), ("test_vit", "sup")])
def test_it_trains_exports_and_is_scored_like_any_other(backbone, last, places, machine):
    model = first = train(config("ssp", backbone), places, machine)
    if last == "sup":
        model = train(config("sup", backbone, start=["ssp"]), places, machine)
        assert same(read_checkpoint(first).weights, read_checkpoint(model).weights)  # the judge
    net = load_net(model)
    net.spec = net.spec.model_copy(update={"gaze": Gaze(rarity=2.0)})
    (file := places.runs / "net.onnx").write_bytes(export(net))
    assert Detector(threads=1, model=file).outputs == {"count", "mask", "gaze"}

    samples = open_dataset(places.data / "discs")
    square = np.array(samples[2].load_photo().resized((64, 64)))
    outputs = Network(file, 1, "cpu").run(square)
    with torch.no_grad():
        said = net(torch.tensor(square).permute(2, 0, 1)[None] / 255)
    for name, expected in {"count": said.count, "mask": said.masks[-1], "gaze": said.gaze}.items():
        np.testing.assert_allclose(
            torch.tensor(getattr(outputs, name)).sigmoid(), expected.squeeze().sigmoid(), atol=2e-3
        )
    assert {"masks", "gaze", "counts"} <= set(evaluate(samples, [Model("it", file=file)]).scores)


def test_sup_learns_the_region_that_erases_to_0_and_keeps_the_count_alone():
    part, whole, wrong = [1.0, 0, 0], [1.0, 1, 0], [0.0, 0, 1]
    regions = torch.tensor([part, whole, wrong]).view(1, 3, 1, 3).repeat(2, 1, 1, 1)
    counts = 20 * torch.eye(5)
    proposals = Proposals(regions, counts[None, [1, 0, 0]], counts[None, [2, 2, 1]])
    logits = torch.zeros(2, 1, 1, 3, requires_grad=True)
    region_loss(logits, proposals, torch.eye(5)[[2, 0]]).sum().backward()
    assert (logits.grad[0].flatten() < 0).tolist() == [True, True, False]
    assert not logits.grad[1].any()  # the photo that counts 0


def test_a_part_spreads_to_the_cells_like_it_and_the_odd_cell_is_rarest():
    things = torch.tensor([[0, 0, 0], [1, 1, 0], [1, 0, 2]])
    keys, part = torch.eye(3)[things].permute(2, 0, 1)[None], torch.zeros(1, 1, 3, 3)
    part[..., 1, 1] = 1
    assert torch.equal(spread(part, keys, 0.05)[0, 0] > 0.1, things == 1)
    assert rarity(keys).argmax() == 8


@given(st.integers(0, 2**32), st.integers(0, 40), st.integers(1, 64))
def test_erasing_leaves_no_trace_of_the_region(seed, corner, size):
    region = torch.zeros(1, 1, 64, 64)
    region[..., corner : corner + size, corner : corner + size] = 1
    photo, other = torch.rand(2, 1, 3, 64, 64, generator=torch.Generator().manual_seed(seed))
    erased = erase(photo, region)
    torch.testing.assert_close(erased, erase(torch.where(region > 0, other, photo), region))
    above = max(0, corner - 2)
    torch.testing.assert_close(erased[..., :above, :], photo[..., :above, :])


@given(st.floats(0.001, 1), st.floats(0, 0.99), st.floats(0, 1))
def test_gaze_has_no_centre_prior(blur, halo, level):
    flat = torch.full((1, 1, 8, 8), level)
    logits = gaze_logits(flat, torch.ones_like(flat), Gaze(blur=blur, halo=halo), 16)
    assert logits.max() - logits.min() < 1e-4


@given(st.sampled_from(POP_OUT["KINDS"]), st.integers(0, 10**6))
def test_a_search_arrays_odd_one_is_where_it_says(kind, seed):
    array = POP_OUT["search_array"](kind, seed)
    cells = np.asarray(array.picture, float).reshape(5, 96, 5, 96, 3).swapaxes(1, 2) - 128
    ink, (y, x) = np.abs(cells).sum(4), np.indices((96, 96))
    place = x + 1j * y
    place = place - (ink * place).sum((2, 3), keepdims=True) / ink.sum((2, 3), keepdims=True)
    measure = {
        "colour": cells.sum((2, 3)),
        "size": ink.sum((2, 3))[..., None],
        "orientation": (ink * place**2).sum((2, 3))[..., None],
    }[kind]
    oddness = np.abs(measure - measure.mean((0, 1))).sum(2)
    assert array.found_by(np.kron(oddness, np.ones((96, 96))))
