"""Narrower networks, and imitating a teacher."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from training.scenes import TINY_SHIPPED, tiny_config

from subitize.training import loop
from subitize.training.config import ConfigError, ShippedNet
from subitize.training.losses import imitation_loss
from subitize.training.narrowing import narrowed
from subitize.training.nets import Prediction, build
from subitize.training.weights import read_checkpoint

HEADS, NEURONS = [3] * 12, [768] * 12
SMALL = {"net": TINY_SHIPPED, "steps": 2, "sizes": [{"side": 64}]}


@settings(max_examples=3)
@given(st.integers(0, 2**32), st.integers(0, 11), st.integers(0, 2))
def test_what_is_dead_or_repeated_goes_and_nothing_changes(seed, depth, dead_head):
    torch.manual_seed(seed)
    wide, images = build(ShippedNet(**TINY_SHIPPED)).eval(), torch.rand(24, 3, 128, 128)
    block = wide.encoder.blocks[depth]
    with torch.no_grad():
        block.attn.proj.weight.unflatten(1, (3, 64))[:, dead_head] = 0
        block.mlp.fc1.weight.mul_(20)  # so that no other neurons are nearly in line
        block.mlp.fc1.weight[700:] = block.mlp.fc1.weight[:1]
    heads, neurons = HEADS.copy(), NEURONS.copy()
    heads[depth], neurons[depth] = 2, 704
    net = narrowed(wide, ShippedNet(**TINY_SHIPPED, heads=heads, neurons=neurons), [images])

    assert net.encoder.blocks[depth].attn.qkv.weight.shape == (3 * 2 * 64, 192)
    unseen = torch.rand(2, 3, 128, 128)
    with torch.no_grad():
        before, after = (one.eval().lesson(unseen).features for one in (wide, net))
    assert (before - after).norm() < 0.005 * before.norm()


@pytest.mark.parametrize(
    ("shape", "message"),
    [({"heads": [4] * 12}, "cannot be more than"), ({"neurons": [64]}, "a number for 12 blocks")],
)
def test_a_shape_that_cannot_be_reached_is_named(shape, message):
    with pytest.raises(ConfigError, match=message):
        narrowed(build(ShippedNet(**TINY_SHIPPED)), ShippedNet(**TINY_SHIPPED, **shape), [])


def test_a_run_keeps_the_shape_of_its_start_but_for_the_keys_that_it_gives(places, machine):
    loop.train(tiny_config(name="wide", **SMALL), places, machine)
    shape = {"kind": "shipped", "heads": [2] * 12, "decoder": [16, 8, 8]}
    taught = {"teacher": {"weights": "wide", "side": 96}, "loss": {"imitation": 1.0}}
    config = tiny_config(**SMALL | {"name": "thin", "start": ["wide"], "net": shape} | taught)
    thin = read_checkpoint(loop.train(config, places, machine))
    assert "imitation" in {output for _, _, output, _ in thin.notes["history"]}

    changes = {"start": ["thin"], "net": {"kind": "shipped", "drop_path": 0.1}}
    last = read_checkpoint(loop.train(tiny_config(**SMALL | changes), places, machine))
    assert last.spec == ShippedNet(**TINY_SHIPPED | shape, drop_path=0.1)


def test_no_retreat_to_another_shape_is_attempted(places, machine):
    loop.train(tiny_config(name="wide", **SMALL), places, machine)
    changes = {"start": ["wide"], "net": {"kind": "shipped", "heads": [2] * 12}}
    config = tiny_config(**SMALL | changes, optimiser={"rate": 1e-3, "retreat": 0.5})
    with pytest.raises(ConfigError, match="another shape"):
        loop.train(config, places, machine)


def test_imitation_is_on_the_first_photos_and_is_the_variance_missed():
    torch.manual_seed(0)
    count, features = torch.randn(8, 5), 3 * torch.randn(8, 6, 12, 12)
    lesson = Prediction(count[:6], features=features[:6])
    assert imitation_loss(Prediction(count, features=features), lesson) == pytest.approx(
        0, abs=1e-6
    )
    blank = Prediction(count, features=0 * features)
    assert imitation_loss(blank, lesson) == pytest.approx(1, abs=0.02)
    assert imitation_loss(Prediction(-count, features=features), lesson) > 0.05
