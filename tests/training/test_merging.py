"""Merged tokens, and fitting them."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from training.scenes import TINY_SHIPPED

from subitize.training.config import ShippedNet
from subitize.training.nets import build
from subitize.training.nets.merging import Merge
from subitize.training.redundancy import fit_merging


def fitted(dim, threshold):
    merge = Merge(dim, 0.5)
    merge.projection.normal_(std=0.02)
    merge.threshold.fill_(threshold)
    return merge


@given(st.integers(0, 2**32), st.floats(0, 3))
def test_groups_hold_every_token_once_whatever_else_is_in_the_batch(seed, threshold):
    torch.manual_seed(seed)
    merge, tokens = fitted(16, threshold), torch.randn(3, 21, 16)
    merged = merge(tokens)
    sizes = merged.weight[:, 0].mT.exp()
    assert torch.equal(merged.tokens[:, 0], tokens[:, 0])
    assert torch.allclose((sizes * merged.tokens).sum(1), tokens.sum(1), atol=1e-4)
    alone = merge(tokens[1:2])
    assert torch.allclose(alone.spread(alone.tokens), merged.spread(merged.tokens)[1:2], atol=1e-5)


@settings(max_examples=5)
@given(st.integers(0, 2**32))
@torch.no_grad()
def test_merging_equal_tokens_changes_nothing_in_a_block(seed):
    torch.manual_seed(seed)
    encoder = build(ShippedNet(**TINY_SHIPPED)).eval().encoder
    distinct = torch.randn(1, 6, encoder.dim)
    tokens = distinct[:, [0, 1, 1, 1, 1, 2, 3, 3, 4, 5]] + 1e-4 * torch.randn(1, 10, encoder.dim)
    merged = fitted(encoder.dim, 1e-2)(tokens)
    assert merged.tokens.shape[1] == 6
    through = merged.spread(encoder.blocks[4](merged.tokens, merged.weight))
    assert torch.allclose(through, encoder.blocks[4](tokens), atol=2e-3)


def test_fitting_merges_the_share_that_was_asked_for_and_only_once():
    torch.manual_seed(0)
    net, images = build(ShippedNet(**TINY_SHIPPED, merge=0.6)), torch.rand(4, 3, 128, 128)
    kept = []
    net.encoder.merge.register_forward_hook(lambda _, __, merged: kept.append(merged.group.amax(1)))
    fit_merging(net, [images])
    net.train()(images)
    assert kept[0].tolist() == [64] * 4
    assert kept[1].float().mean() / 64 == pytest.approx(0.4, abs=0.02)

    projection = net.encoder.merge.projection.clone()
    fit_merging(net, [1 - images])
    assert torch.equal(net.encoder.merge.projection, projection)


@pytest.mark.parametrize("learning", [True, False])
def test_the_threshold_follows_the_tokens_only_while_earlier_blocks_learn(learning):
    torch.manual_seed(0)
    merge, tokens = fitted(16, 0.0), torch.randn(4, 41, 16, requires_grad=learning)
    for _ in range(200):
        merged = merge(tokens)
    kept = merged.group.amax(1).float().mean() / 40
    assert kept == pytest.approx(0.5 if learning else 1, abs=0.02)
