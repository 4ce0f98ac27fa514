import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco
from scipy import ndimage

from subitize.annotations import coco_mask
from subitize.grids import dilate, enlarge, regions

shapes = array_shapes(min_dims=2, max_dims=2, max_side=24)
masks = arrays(bool, shapes)


@given(masks)
def test_regions_match_scipy(mask):
    theirs, count = ndimage.label(mask, np.ones((3, 3)))
    ours = regions(mask).labels()
    assert regions(mask).areas.tolist() == np.bincount(ours.ravel())[1:].tolist()
    assert ours.max() == count == len(set(zip(ours[mask], theirs[mask], strict=True)))
    assert np.array_equal(ours > 0, mask)


@given(masks, st.integers(1, 3))
def test_dilation_matches_scipy(mask, steps):
    assert np.array_equal(
        dilate(mask, steps), ndimage.binary_dilation(mask, np.ones((3, 3)), steps)
    )


@given(
    arrays("f4", shapes, elements=st.floats(-9, 9, width=32)),
    st.integers(24, 400),
    st.integers(24, 400),
)
def test_enlarging_matches_pillow_and_a_window_matches_the_whole(grid, width, height):
    whole = enlarge(grid, (width, height))
    assert np.allclose(
        whole, Image.fromarray(grid).resize((width, height), Image.BILINEAR), atol=1e-4
    )
    assert np.array_equal(enlarge(grid, (width, height), (5, 7, 20, height)), whole[7:, 5:20])


@given(masks, st.integers(1, 40))
def test_run_lengths_match_pycocotools(mask, scale):
    mask = np.kron(mask, np.ones((scale, scale), bool))
    ours, theirs = coco_mask(mask), coco.encode(np.asfortranarray(mask, np.uint8))
    assert ours["segmentation"] == {"size": theirs["size"], "counts": theirs["counts"].decode()}
    assert ours["area"] == mask.sum()
