import numpy as np
import pytest
from PIL import Image

from subitize.errors import DataError
from subitize.evaluation.maps import read_mask, read_values, to_levels


def palette(mask, colours, inverted=False):
    image = Image.fromarray(((mask > 0) ^ inverted).astype(np.uint8))
    image.putpalette(colours)
    return image


FORMS = {
    "0-255.png": lambda m: m,
    "0-1.png": lambda m: m // 255,
    "one-bit.png": lambda m: m > 0,
    "rgb.png": lambda m: np.dstack([m] * 3),
    "rgb-0-1.png": lambda m: np.dstack([m // 255] * 3),
    "red.png": lambda m: np.dstack([m, 0 * m, 0 * m]),
    "opaque.png": lambda m: np.dstack([m, m, m, np.full_like(m, 255)]),
    "cut-out.png": lambda m: np.dstack([np.full_like(m, 90)] * 3 + [m]),
    "palette.png": lambda m: palette(m, [0, 0, 0, 255, 255, 255]),
    "palette-white-first.png": lambda m: palette(m, [255, 255, 255, 0, 0, 0], inverted=True),
    "palette-voc.png": lambda m: palette(m, [0, 0, 0, 128, 0, 0]),
    "16-bit.png": lambda m: m.astype(np.uint16) * 257,
    "16-bit-0-255.png": lambda m: m.astype(np.uint16),
    "lossy.jpg": lambda m: np.dstack([m] * 3),
    "floats.tif": lambda m: (m / 255).astype(np.float32),
    "floats.npy": lambda m: m[None] / 255,
    "bools.npy": lambda m: m > 0,
    "integers.npy": lambda m: m.astype(int),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_mask_reads_the_same_however_it_was_saved(name, put, square):
    assert np.array_equal(read_mask(put(name, FORMS[name](square))), square > 0)


def test_a_graded_mask_is_foreground_above_128(put):
    grades = np.array([[0, 21, 128, 129, 255]], np.uint8)
    assert read_mask(put("graded.png", grades)).tolist() == [[False, False, False, True, True]]
    assert not read_mask(put("faint.png", grades[:, :3])).any()


def test_a_grey_mask_may_keep_a_tint_from_having_been_a_jpeg(put, square):
    """As one of DUTS-TE's does, by 13 levels among 322 colours."""
    tint = np.random.default_rng(0).integers(0, 14, (30, 40, 3), np.uint8)
    assert np.array_equal(read_mask(put("tinted.png", square[..., None] ^ tint)), square > 0)


def test_a_heat_map_in_colour_is_refused(put):
    colours = np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)
    with pytest.raises(DataError, match="a colour picture"):
        read_values(put("jet.png", colours))


def test_logits_are_refused_as_a_mask(put):
    with pytest.raises(DataError, match=r"must lie in 0\.\.1, not -3\.\.4"):
        to_levels(read_values(put("logits.npy", np.array([[-3.0, 4], [0, 0]]))))


@pytest.mark.parametrize("content", [np.full((2, 2), np.nan), np.array([["a", "b"]] * 2), "text"])
def test_an_array_that_is_no_map_is_refused(put, content):
    with pytest.raises(DataError, match=r"bad\.npy"):
        read_values(put("bad.npy", content))
