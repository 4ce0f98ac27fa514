from dataclasses import replace

import pytest
import torch
from training.scenes import TINY_SHIPPED, draw_set

from subitize.evaluation.datasets import DataError, open_dataset
from subitize.training.calibration import calibrate
from subitize.training.config import ShippedNet
from subitize.training.nets import build


@pytest.fixture
def net():
    """It says 1 at odds of 81 to 4, whatever the photo."""
    net = build(ShippedNet(**TINY_SHIPPED)).eval()
    net.sides = {"balanced": 64}
    net.count.weight.data.zero_()
    net.count.bias.data = torch.tensor([1.0, 81, 1, 1, 1]).log()
    return net


def counted(folder, counts):
    dataset = open_dataset(draw_set(folder, 1, ["count"]))
    (sample,) = dataset
    return replace(dataset, samples=tuple(replace(sample, count=count) for count in counts))


def test_it_becomes_as_sure_as_it_is_right(net, tmp_path):
    assert calibrate(net, counted(tmp_path, [1] * 36 + [0, 2, 3, 4] * 4)) == pytest.approx(2, 0.01)
    assert net.count.bias.softmax(0)[1].item() == pytest.approx(36 / 52, 0.01)


@pytest.mark.parametrize(
    ("counts", "cause"), [([1, 2] * 3, "needs 50 photos"), ([1] * 50, "every count is right")]
)
def test_photos_that_cannot_calibrate_are_refused(net, tmp_path, counts, cause):
    with pytest.raises(DataError, match=cause):
        calibrate(net, counted(tmp_path, counts))
