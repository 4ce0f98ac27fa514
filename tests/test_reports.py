"""Faults that people have reported against other background removers and croppers."""

import io

import numpy as np
import pytest
from PIL import Image
from support import REPORTS, differ, listing, near, records, run

from subitize.photo import encode

BALL = (140, 80, 340, 280)


@pytest.fixture(scope="module")
def look(best):
    seen = {}
    return lambda name: seen.get(name) or seen.setdefault(name, best.detect(REPORTS / name))


def boxes(result):
    return [found.box for found in result.objects]


def over_white(result):
    return np.asarray(result.cutout("white"), int)[..., :3]


def test_clean_photos(look):
    assert look("cat.png").mask.shape == look("cat-grey-as-rgb.png").mask.shape == (300, 451)
    assert look("names/plain.jpg").size == (226, 150)
    cup = look("cup.png")
    assert (cup.size, cup.count) == ((420, 280), 1)
    assert sum(cup.objects[0].box[::2]) / 2 > 210


@pytest.mark.parametrize(
    "name",
    [
        "cat-exif6.jpg",
        "cup-exif3.jpg",
        "cup-exif8.jpg",
        "cat-cmyk.jpg",
        "cat-p3.jpg",
        "cup-p3.jpg",
        "cat.heic",
        "cat.jpg",
    ],
)
def test_nearly_the_same_as_its_twin(look, name, tmp_path):
    result, twin = look(name), look(f"{name[:3]}.png")
    assert (result.size, result.count) == (twin.size, twin.count)
    # The cat fills its frame and has no clear outline, so which tokens merge moves its edges.
    assert near(boxes(result), boxes(twin), 15 if "cat" in name else 5)
    assert differ(result.mask, twin.mask) < (0.03 if "cat" in name else 0.02)

    assert (
        run(
            "crop",
            REPORTS / name,
            "-s",
            "{}:{}".format(*twin.size),
            "-q",
            "fast",
            "-o",
            tmp_path / "a.png",
        ).exit_code
        == 0
    )
    clean = np.asarray(Image.open(REPORTS / f"{name[:3]}.png"))
    for written in (
        Image.open(tmp_path / "a.png"),
        Image.open(io.BytesIO(encode(result.cutout(), "png"))),
    ):
        opaque = np.asarray(written.convert("RGBA"))[..., 3] == 255
        assert differ(np.asarray(written)[opaque, :3], clean[opaque]) < 3
        assert not written.getexif()
        assert "icc_profile" not in written.info


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("cat-16bit.png", "cat.png"),
        ("cat-grey.png", "cat-grey-as-rgb.png"),
        ("cat-jpeg-named.png", "cat.jpg"),
        ("cat-transparent-margin.png", "cat-transparent-margin-clean.png"),
    ],
)
def test_exactly_the_same_as_its_twin(look, name, twin):
    result, twin = look(name), look(twin)
    assert result.to_dict() == twin.to_dict()
    assert np.array_equal(result.mask, twin.mask)
    assert result.crop_box(1) == twin.crop_box(1)
    assert result.cutout() == twin.cutout()


@pytest.mark.parametrize("name", ["cat-transparent-margin.png", "cat-transparent-margin-clean.png"])
def test_nothing_is_found_under_transparency(look, name):
    result, hidden = look(name), np.ones((320, 560), bool)
    hidden[60:260, 30:330] = False
    assert result.count == 1
    assert not result.mask[hidden].any()
    assert not result.gaze[hidden].any()
    assert not np.asarray(result.cutout())[hidden].any()
    x0, y0, x1, y1 = result.objects[0].box
    assert not hidden[y0:y1, x0:x1].any()


@pytest.mark.parametrize("name", ["cat-truncated.jpg", "empty.jpg", "text-named.jpg"])
def test_a_bad_file_gets_one_line_and_the_rest_go_on(name, tmp_path):
    answer = run("cut", REPORTS / name, REPORTS / "cat.jpg", "-q", "fast", "-o", tmp_path)
    assert answer.exit_code == 1
    assert answer.stderr.count(name) == 1
    assert list(listing(tmp_path)) == ["cat.png"]


@pytest.mark.parametrize(
    "name",
    [
        "all-transparent.png",
        "blank-white.png",
        "blank-black.png",
        "blank-noise.jpg",
        "blank-landscape.png",
        "1x1.png",
    ],
)
def test_nothing_stands_out(look, detector, name):
    for result in look(name), detector.detect(REPORTS / name):
        assert (result.count, result.objects) == (0, [])
        assert not result.mask.any()


@pytest.mark.parametrize(
    "name", ["ball-yellow-on-white.png", "ball-red-on-green.png", "ring.png", "ball-white-mark.png"]
)
def test_one_ball(look, name):
    assert near(boxes(look(name)), [BALL], 3)


def test_a_ball_in_the_corner(look):
    result = look("ball-corner.png")
    assert result.count == 1
    assert near(result.cutout().getbbox(), (320, 40, 440, 160), 3)
    assert near(result.cutout(trim=True).size, (120, 120), 4)
    assert np.hypot(*np.subtract(result.focus, (380, 100))) < 60
    assert result.count_probs[0] < look("blank-noise.jpg").count_probs[0]


def test_no_dark_rim(look):
    result = look("ball-yellow-on-white.png")
    ball = np.asarray(Image.open(REPORTS / "ball-yellow-on-white.png").convert("RGB"))
    assert (over_white(result).min((0, 1)) >= ball.min((0, 1)).astype(int) - 2).all()
    assert result.cutout("navy").getextrema()[3] == (255, 255)


def test_no_pale_halo_over_black(look):
    blue = np.asarray(look("ball-yellow-on-white.png").cutout("black"), int)[..., 2]
    assert blue.max() <= blue[180, 240] + 16  # of the 216 up to white


def test_no_green_fringe_and_a_solid_inside(look):
    result = look("ball-red-on-green.png")
    red, green, blue = over_white(result).transpose(2, 0, 1)
    assert (green - red).max() <= 0
    assert (green - blue).max() <= 12
    y, x = np.indices(red.shape)
    assert (np.asarray(result.cutout())[np.hypot(x - 240, y - 180) <= 90, 3] == 255).all()


@pytest.mark.parametrize("quality", ["fast", "balanced", "best"])
def test_the_hole_in_a_ring_is_background(detector, quality):
    result = detector.with_quality(quality).detect(REPORTS / "ring.png")
    y, x = np.indices(result.mask.shape)
    radius = np.hypot(x - 240, y - 180)
    assert result.mask[radius < 40].max() < 0.5
    assert result.mask[(radius > 50) & (radius < 95)].min() > 0.8
    assert (np.asarray(result.cutout())[radius < 40, 3] == 0).all()


def test_a_white_mark_is_no_hole(look):
    result = look("ball-white-mark.png")
    y, x = np.indices(result.mask.shape)
    inside = np.hypot(x - 240, y - 180) <= 90
    assert result.mask[inside].min() > 0.5
    assert (np.asarray(result.cutout())[inside, 3] == 255).all()


def test_the_removed_background_cannot_be_recovered(tmp_path):
    run("cut", REPORTS / "ball-text-behind.png", "-o", tmp_path / "a.png")
    pixels = np.asarray(Image.open(tmp_path / "a.png"))
    assert (pixels[..., 3] == 0).mean() > 0.7
    assert not pixels[pixels[..., 3] == 0].any()


@pytest.mark.parametrize(("name", "shape"), [("1x1.png", (1, 1)), ("1x256.png", (256, 1))])
def test_slivers(look, name, shape):
    result = look(name)
    assert result.mask.shape == result.gaze.shape == shape
    for ratio in (1, 16 / 9, 1e-3):
        x0, y0, x1, y1 = result.crop_box(ratio)
        assert (x0, x1) == (0, 1)
        assert 0 <= y0 < y1 <= shape[0]


def test_a_crop_larger_than_the_photo(tmp_path):
    answer = run(
        "crop", REPORTS / "cat-24x16.png", "-s", "400x200", "--json", "-o", tmp_path / "a.png"
    )
    x0, y0, x1, y1 = records(answer)[0]["crops"][0]["box"]
    assert (x0, x1, y1 - y0) == (0, 24, 12)
    assert 0 <= y0 <= 4
    assert Image.open(tmp_path / "a.png").size == (400, 200)


def test_a_panorama(look):
    result = look("panorama-8000x400.jpg")
    assert near(boxes(result), [(7600, 80, 7860, 340)], 10)
    x0, y0, x1, y1 = result.crop_box(1)
    assert x0 <= 7600 < 7860 <= x1
    assert (y0, y1) == (0, 400)


def test_any_file_name(tmp_path):
    answer = run("detect", REPORTS / "names", "--json", "--save", "mask", "-o", tmp_path)
    stems = ["Dr. Cat.v1.2", "UPPER", "my cat (1)", "plain", "猫 кошка"]
    assert listing(tmp_path).keys() == {"results.jsonl", *(f"{stem}.mask.png" for stem in stems)}
    assert len({str(record["objects"]) for record in records(answer)}) == 1


def test_two_photos_with_one_stem(tmp_path):
    run("cut", REPORTS / "same-stem", "-q", "fast", "-o", tmp_path)
    sizes = {name: Image.open(tmp_path / name).size for name in listing(tmp_path)}
    assert sizes == {"photo.png": (226, 150), "photo-png.png": (210, 140)}
