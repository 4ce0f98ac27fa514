"""The second look that `best` takes at small subjects."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import balls, near

from subitize import closer
from subitize.grids import bounds, fit

SIZES = st.tuples(st.integers(1, 20_000), st.integers(1, 20_000))


def blocks(*boxes, side=48):
    logits = np.full((side, side), -8, np.float32)
    for x0, y0, x1, y1 in boxes:
        logits[y0:y1, x0:x1] = 8
    return logits


@st.composite
def masks(draw):
    corners = draw(st.lists(st.tuples(st.integers(0, 47), st.integers(0, 47)), max_size=3))
    return blocks(*((x, y, x + draw(st.integers(1, 12)), y + 5) for x, y in corners))


@given(masks(), SIZES)
def test_windows_lie_in_the_photo_and_the_joined_mask_is_bounded(logits, size):
    windows = closer.windows(logits, size)
    for x0, y0, x1, y1 in windows:
        assert 0 <= x0 < x1 <= size[0]
        assert 0 <= y0 < y1 <= size[1]
        assert (x1 - x0) * (y1 - y0) <= closer.LARGEST * size[0] * size[1] + 1e-6
    if windows:
        joined = closer.join(logits, size, dict.fromkeys(windows, blocks((8, 8, 40, 40))))
        assert np.isfinite(joined).all()
        assert joined.size <= 1.01 * closer.MOST_CELLS
        assert (joined.shape[::-1] <= np.array(size)).all()


def test_which_subjects_get_a_window():
    assert closer.windows(blocks(), (960, 960)) == []
    assert closer.windows(blocks((4, 4, 40, 40)), (960, 960)) == []
    assert near(closer.windows(blocks((20, 20, 27, 27)), (960, 960)), [(370, 370, 570, 570)], 1)
    ends = blocks((2, 5, 4, 40), (44, 5, 46, 40))
    assert closer.windows(ends, (960, 960)) == []
    assert len(closer.windows(ends, (9600, 480))) == 2


def test_a_look_that_disagrees_is_not_taken():
    first, window, size = blocks((20, 20, 27, 27)), (370, 370, 570, 570), (960, 960)
    joined = closer.join(first, size, {window: blocks((0, 0, 9, 9))})
    np.testing.assert_array_equal(joined, fit(first, joined.shape[::-1]))
    joined = closer.join(first, size, {window: blocks((7, 7, 41, 30))})
    assert near(np.divide(bounds(joined > 0), len(joined)) * 960, (400, 400, 540, 495), 6)


def test_a_small_subject_in_a_large_photo_has_a_fine_outline(best):
    photo = balls((100, 100, 60), size=(200, 200))
    wide = balls(size=(10, 10)).resize((3000, 2000))
    wide.paste(photo, (2000, 500))
    result = best.detect(wide)
    assert near([o.box for o in result.objects], [(2040, 540, 2160, 660)], 2)
    y, x = np.indices((200, 200)) + 0.5
    truth = np.hypot(x - 100, y - 100) < 60
    assert ((result.mask[500:700, 2000:2200] > 0.5) != truth).sum() < 0.03 * truth.sum()
    assert near(result.cutout().getbbox(), (2040, 540, 2160, 660), 2)
