"""The parts of a result agree, whatever the network says."""

import io
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support import EXAMPLES, balls, near

from subitize import ModelError, Result
from subitize.grids import bounds, enlarge
from subitize.photo import Photo
from subitize.runtime import Outputs

SIDE = 64
ALL = np.ones((SIDE, SIDE), bool)


def blank(size=(128, 128)):
    return Photo(Image.new("RGB", size))


def certain(count):
    return 9 * np.eye(5, dtype=np.float32)[count]


def discs(*circles):
    y, x = np.indices((SIDE, SIDE))
    return np.max([2 * (r - np.hypot(x - cx, y - cy)) for cx, cy, r in circles], 0).astype("f4")


@st.composite
def results(draw, count=None):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.tuples(st.integers(1, 200), st.integers(1, 200)))
    cells, level = draw(st.sampled_from([1, 3, 6, 20])), draw(st.sampled_from([-30, -5, 0, 9]))
    mask = enlarge(rng.normal(level, 6, (cells, cells)).astype("f4"), (SIDE, SIDE))
    boxes = rng.uniform(0.01, draw(st.sampled_from([0.1, 0.9])), (4, 8, 8)).astype("f4")
    outputs = Outputs(
        certain(draw(st.integers(0, 4))), mask, rng.normal(0, 2, (8, 8)).astype("f4"), boxes
    )
    photo = Photo(rng.integers(0, 256, (size[1], size[0], 3), np.uint8))
    return Result.from_outputs(photo, outputs, ALL, count)


@given(st.none() | st.integers(1, 4), st.data())
@settings(max_examples=500)
def test_the_parts_agree(count, data):
    result = data.draw(results(count))
    objects = result.objects
    expected = min(count, result.width * result.height) if count else np.argmax(result.count_probs)
    assert min(len(objects), 4) == result.count == expected
    assert sum(result.count_probs) == pytest.approx(1)
    assert result.mask.shape == result.gaze.shape == (result.height, result.width)
    assert result.mask.dtype == result.gaze.dtype == np.float32
    assert 0 <= result.mask.min() <= result.mask.max() <= 1
    assert result.gaze.sum() == pytest.approx(1, abs=1e-4)
    assert np.array_equal(sum((o.mask for o in objects), np.zeros_like(result.mask)), result.mask)
    assert [o.box for o in objects] == [bounds(o.mask > 0.5) for o in objects]
    assert [o.score for o in objects] == sorted((o.score for o in objects), reverse=True)
    assert 0 <= result.focus[0] < result.width
    assert 0 <= result.focus[1] < result.height


@given(results(), st.floats(1e-3, 1e3), st.booleans())
def test_a_crop_is_inside_the_photo_and_holds_the_focus(result, ratio, zoom):
    x0, y0, x1, y1 = result.crop_box(ratio, zoom=zoom)
    assert 0 <= x0 <= result.focus[0] < x1 <= result.width
    assert 0 <= y0 <= result.focus[1] < y1 <= result.height
    assert abs(x1 - x0 - ratio * (y1 - y0)) <= max(1, ratio) + 1e-6
    assert zoom or x1 - x0 == result.width or y1 - y0 == result.height


@given(results())
@pytest.mark.filterwarnings("error")
def test_a_cutout_hides_nothing_under_its_transparency(result):
    pixels = np.asarray(result.cutout())
    assert pixels.shape == (result.height, result.width, 4)
    assert not pixels[pixels[..., 3] == 0].any()
    assert result.count or not pixels.any()


def test_too_few_votes_divide_at_a_gap_and_then_at_a_waist():
    mask = discs((12, 20, 10), (29, 20, 10), (50, 50, 6))
    outputs = Outputs(certain(3), mask, boxes=np.ones((4, 8, 8), "f4"))
    found = sorted(o.box for o in Result.from_outputs(blank(), outputs, ALL).objects)
    assert near(found, [(5, 21, 42, 61), (42, 21, 79, 61), (89, 89, 113, 113)], 4)


def test_a_stray_speck_does_not_stretch_the_box():
    centres = (np.indices((8, 8))[::-1] + 0.5) / 8
    votes = np.concatenate([centres - 0.06, 0.56 - centres]).clip(0.01).astype("f4")
    outputs = Outputs(certain(1), discs((20, 20, 16), (58, 58, 2)), boxes=votes)
    assert near(Result.from_outputs(blank(), outputs, ALL).objects[0].box, (9, 9, 73, 73), 2)


def test_objects_that_touch_are_separate(detector):
    result = detector.detect(balls((170, 180, 72), (310, 180, 72)))
    assert near(
        sorted(o.box for o in result.objects), [(98, 108, 240, 252), (240, 108, 382, 252)], 12
    )


def test_the_most_looked_at_comes_first():
    gaze = np.zeros((8, 8), "f4")
    gaze[6, 6] = 8
    outputs = Outputs(certain(2), discs((20, 20, 14), (50, 50, 8)), gaze)
    result = Result.from_outputs(blank(), outputs, ALL)
    assert result.objects[0].box[0] > result.objects[1].box[0]
    assert near(result.focus, (104, 104), 4)


def test_a_network_with_only_a_mask_or_only_a_count():
    masked = Result.from_outputs(blank(), Outputs(mask=discs((15, 15, 9), (45, 45, 9))), ALL)
    assert masked.count == len(masked.objects) == 2
    with pytest.raises(ModelError, match="no gaze"):
        _ = masked.gaze
    counted = Result.from_outputs(blank(), Outputs(certain(3)), ALL)
    assert counted.to_dict().keys() == {"width", "height", "count", "count_probs"}
    with pytest.raises(ModelError, match="no mask"):
        _ = counted.mask


def test_a_result_draws_itself_and_survives_pickling(detector):
    result = detector.detect(EXAMPLES / "coffee.jpg")
    picture = Image.open(io.BytesIO(result._repr_png_()))
    x0, y0, _, y1 = result.objects[0].box
    assert picture.getpixel((x0, (y0 + y1) // 2)) == (255, 196, 0)
    assert pickle.loads(pickle.dumps(result)).cutout() == result.cutout()
