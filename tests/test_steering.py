"""A count that the user gives, through each interface."""

import numpy as np
import pytest
from PIL import Image
from support import EXAMPLES, REPORTS, balls, near, records, run

import subitize

LARGE, MIDDLE, SMALL = (130, 190, 85), (330, 130, 55), (400, 290, 26)


def box(x, y, radius):
    return x - radius, y - radius, x + radius, y + radius


@pytest.mark.parametrize("quality", ["fast", "balanced", "best"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_it_takes_that_many_of_the_most_prominent(detector, quality, count):
    result = detector.with_quality(quality).detect(balls(LARGE, MIDDLE, SMALL), count=count)
    wanted = [LARGE, MIDDLE, SMALL][:count]
    assert result.count == count
    assert near(sorted(o.box for o in result.objects), [box(*ball) for ball in wanted], 4)
    for x, y, radius in [LARGE, MIDDLE, SMALL][count:]:
        assert result.mask[y - radius : y + radius, x - radius : x + radius].max() < 0.05
        assert result.cutout().getpixel((x, y))[3] == 0


def test_the_probabilities_stay_the_models_own(detector):
    photo = balls(LARGE, MIDDLE, SMALL)
    assert detector.detect(photo, count=1).count_probs == detector.detect(photo).count_probs


def test_the_count_reaches_the_network(detector):
    photo = balls(LARGE, SMALL)
    one, two = (detector.detect(photo, count=n)._outputs.mask for n in (1, 2))
    x, y = (
        round(place * len(one) / whole) for place, whole in zip(SMALL, photo.size, strict=False)
    )
    assert one[y, x] < two[y, x] - 1


def test_one_subject_stays_whole(detector):
    own, steered = (detector.detect(EXAMPLES / "cat.jpg", count=n).mask for n in (None, 1))
    assert np.abs(own - steered).mean() < 0.03


def test_a_count_finds_something_where_the_model_finds_nothing():
    assert len(subitize.detect(EXAMPLES / "grass.jpg", count=2).objects) == 2
    assert subitize.detect(REPORTS / "all-transparent.png", count=2).count == 0
    assert subitize.detect(Image.new("RGB", (1, 1)), count=2).count == 1


def test_many_photos(detector):
    found = detector.detect_many([EXAMPLES / "coins.jpg", balls(LARGE, MIDDLE)], count=1)
    assert [len(result.objects) for result in found] == [1, 1]


@pytest.mark.parametrize("count", [0, 5, -1, 1.5, "2", True])
def test_a_wrong_count_is_named(detector, count):
    with pytest.raises(ValueError, match="count must be 1, 2, 3 or 4"):
        detector.detect(EXAMPLES / "cat.jpg", count=count)
    with pytest.raises(ValueError, match="count must be"):
        detector.detect_many([], count=count)


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    balls(LARGE, SMALL).save("two.png")
    assert run("cut", "two.png", "--count", 1, "--trim", "-o", "one.png").exit_code == 0
    assert near(Image.open("one.png").size, (170, 170), 4)
    (cropped,) = records(run("crop", "two.png", "--count", 1, "-s", "1:1", "--zoom", "--json"))
    assert cropped["crops"][0]["box"][2] < 260
    for options, count in (["--count", 1], 1), ([], 2):  # the first is not resumed as the second
        (found,) = records(run("detect", "two.png", "--json", "-o", "out", "--overwrite", *options))
        assert found["count"] == count
    assert run("detect", "two.png", "--count", 5).exit_code == 2
