import csv
import io
import os
import struct
import threading
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps
from support import REPORTS, SHARED, differ, encoded, needs_shared

from subitize import PhotoError
from subitize.photo import Photo, encode

CAT = REPORTS / "cat.png"
FORMATS = SHARED / "formats"
EXPECTED = FORMATS / "expected.csv"
ROWS = list(csv.DictReader(EXPECTED.read_text().splitlines())) if EXPECTED.exists() else []


def pixels(source):
    return np.asarray(Photo(source).pixels())


def png(width, height, depth=8, kind=0, rows=b"", **chunks):
    """A PNG written by hand, in ways that Pillow does not write."""
    header = struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(rows, 1), "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data))
        + (body := name.encode() + data)
        + struct.pack(">I", zlib.crc32(body))
        for name, data in parts.items()
    )


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_public_files_open_upright(row):
    photo = Photo(FORMATS / row["file"])
    size = int(row["upright_width"]), int(row["upright_height"])
    assert photo.size == photo.pixels().size == size
    assert photo.resized((8, 8)).mode == ("RGBA" if row["has_alpha"] == "yes" else "RGB")


@needs_shared
@pytest.mark.parametrize(
    ("pattern", "twin"),
    [
        ("orientation/Landscape_*", "orientation/Landscape_1.jpg"),
        ("orientation/Portrait_*", "orientation/Portrait_1.jpg"),
        ("avif/kimono.*.avif", "avif/kimono.avif"),
    ],
)
def test_turned_public_files_match_their_twin(pattern, twin):
    upright = Photo(FORMATS / twin).resized((64, 64))
    assert max(differ(Photo(f).resized((64, 64)), upright) for f in FORMATS.glob(pattern)) < 2


@needs_shared
def test_a_profile_is_applied():
    top = pixels(FORMATS / "avif/red-at-12-oclock-with-color-profile-lossy.avif")[100, 400]
    assert top.argmax() == 0


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation(format, orientation):
    stored = Image.open(CAT).resize((96, 64))
    stored.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(stored)
    quality = {} if format == "TIFF" else {"quality": 95}
    photo = Photo(encoded(stored, format, exif=stored.getexif(), **quality))
    assert photo.size == upright.size
    assert differ(photo.pixels(), upright) < 4
    box = (8, 16, 56, 48)
    assert differ(photo.resized((12, 8), box), upright.resize((12, 8), Image.LANCZOS, box)) < 5


def test_broken_exif_does_not_spoil_good_pixels():
    assert Photo(encoded(Image.open(CAT), "PNG", exif=b"Exif\0\0junkjunk")).size == (451, 300)


def test_every_kind_of_source_gives_the_same_pixels():
    array, content = np.asarray(Image.open(CAT)), CAT.read_bytes()
    spent = io.BytesIO(content)
    spent.read()
    reader, writer = os.pipe()
    threading.Thread(target=lambda: (os.write(writer, content), os.close(writer))).start()
    with CAT.open("rb") as file, open(reader, "rb") as pipe:
        sources = [str(CAT), content, bytearray(content), file, spent, pipe, Image.open(CAT)]
        for source in [*sources, array, array / 255, array.astype(np.uint16) * 257]:
            assert np.array_equal(pixels(source), array)


def test_a_source_may_change_or_vanish_afterwards(tmp_path):
    path, image = tmp_path / "a.png", Image.new("RGBA", (4, 4), "red")
    image.save(path)
    array = np.array(image)
    photos = Photo(path), Photo(image), Photo(array)
    path.unlink()
    image.paste("blue", (0, 0, 4, 4))
    array[:] = 0
    assert {photo.pixels().getpixel((0, 0)) for photo in photos} == {(255, 0, 0, 255)}


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_16_bit_grey_is_scaled_not_clipped(format):
    image = Image.fromarray(np.array([[0, 257 * 100, 65535]], np.uint16))
    assert pixels(encoded(image, format))[0, :, 0].tolist() == [0, 100, 255]


@pytest.mark.parametrize(
    ("depth", "kind", "row", "key"),
    [
        (1, 0, b"\x80", b"\0\x01"),
        (2, 0, b"\x90", b"\0\x02"),
        (4, 0, b"\xf3", b"\0\x0f"),
        (8, 0, b"\x07\x08", b"\0\x07"),
        (16, 0, b"\x12\x34\x12\x35", b"\x12\x34"),
        (16, 2, b"\x12\x34" * 3 + b"\x34\x12" * 3, b"\x12\x34" * 3),
    ],
)
def test_a_transparent_colour_at_every_depth(depth, kind, row, key):
    assert pixels(png(2, 1, depth, kind, b"\0" + row, tRNS=key))[0, :, 3].tolist() == [0, 255]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "BMP"])
@pytest.mark.parametrize("box", [None, (0, 0, 8, 8)])
def test_pixels_owe_nothing_to_their_decoder(format, box):
    image = Photo(encoded(Image.new("RGB", (8, 8), "red"), format)).pixels(box)
    assert type(image) is Image.Image
    assert np.asarray(image)[0, 0].argmax() == 0


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG", "TIFF"])
def test_an_animation_gives_its_first_frame(format):
    first, second = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    content = encoded(first, format, save_all=True, append_images=[second])
    assert pixels(content)[0, 0, :3].argmax() == 0


@pytest.mark.parametrize("mode", ["L", "LA", "RGB"])
def test_a_broken_or_unsuitable_profile_is_ignored(mode):
    image = Image.new(mode, (4, 4), "#505050")
    for profile in (b"junk", ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()):
        assert pixels(encoded(image, "PNG", icc_profile=profile))[0, 0, 0] == 0x50


@pytest.mark.parametrize("mode", ["L", "LA", "P", "PA", "I", "RGBX", "CMYK", "YCbCr", "HSV", "LAB"])
def test_an_image_of_any_mode_keeps_its_look(mode):
    grey = Image.new("RGB", (4, 4), "#666666")
    assert differ(pixels(grey.convert(mode))[..., :3], grey) <= 1


def test_a_large_jpeg_is_decoded_small():
    photo = Photo(encoded(Image.new("RGB", (4000, 3000)), "JPEG"))
    assert photo._decode(256 / 3000).size == (500, 375)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (REPORTS / "empty.jpg", "empty.jpg: the file is empty"),
        (REPORTS / "text-named.jpg", "text-named.jpg: not a readable image"),
        (REPORTS / "cat-truncated.jpg", "cat-truncated.jpg: the file is damaged or truncated"),
        (REPORTS / "absent.jpg", "absent.jpg: no such file"),
        (REPORTS, "reports: is a directory"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a readable image"),
        (io.StringIO("x"), "text mode"),
        (None, "not NoneType"),
        (np.zeros((3, 8, 8), np.uint8), r"not \(3, 8, 8\)"),
        (np.zeros((0, 8, 3), np.uint8), "no pixels"),
        (np.full((8, 8, 3), 200.0), "0..1"),
        (Image.new("F", (8, 8), 200), "0..1"),
        (np.zeros((8, 8, 3), int), "int64"),
    ],
)
def test_bad_input_names_its_cause(source, cause):
    with pytest.raises(PhotoError, match=cause):
        pixels(source)


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF"]), st.floats(0, 0.9))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_truncated_file_is_always_refused(format, share):
    content = encoded(Image.open(CAT).resize((48, 32)), format)
    with pytest.raises(PhotoError):
        pixels(content[: int(share * len(content))])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_001, 25_000, 60_000])
def test_past_the_limit_is_refused_from_the_header(side):
    with pytest.raises(PhotoError, match="limit of 256 megapixels"):
        Photo(png(side, side))


@pytest.mark.filterwarnings("error")
def test_the_limit_itself_is_read_and_pillows_own_is_left_alone():
    before = Image.MAX_IMAGE_PIXELS
    photo = Photo(png(16_000, 16_000, depth=1, rows=bytes(2001 * 16_000)))
    assert photo.resized((4, 4)).size == (4, 4)
    assert photo.size == (16_000, 16_000)
    assert before == Image.MAX_IMAGE_PIXELS


def test_a_format_that_cannot_hold_the_picture_says_so():
    with pytest.raises(ValueError, match="16383"):
        encode(Image.new("RGB", (16_384, 1)), "webp")
    with pytest.raises(ValueError, match="transparency"):
        encode(Image.new("RGBA", (1, 1)), "jpg")


@given(
    st.sampled_from([(), (3,), (4,)]),
    st.sampled_from([(1, 1), (1, 70_000), (70_000, 1), (3, 5), (300, 501)]),
    st.integers(0, 2**32),
)
def test_a_written_png_holds_every_pixel(channels, shape, seed):
    pixels = np.random.default_rng(seed).integers(0, 256, shape + channels, np.uint8)
    content = encode(Image.fromarray(pixels), "png")
    Image.open(io.BytesIO(content)).verify()
    np.testing.assert_array_equal(Image.open(io.BytesIO(content)), pixels)
