"""One photo at a time, from Python and as a whole process."""

import numpy as np
from PIL import Image

from benchmarks.speed.measure import REMBG, SUBITIZE, command, seconds
from subitize import Detector
from subitize.model import QUALITIES

ROUNDS = 5
"""Of a minute or two each. A shared host's speed drifts from one to the next."""


def masks(bench):
    """JPEG file to full-size mask, with both models warm and taking turns."""
    import rembg

    session = rembg.new_session("u2net")
    ways = {"peer": lambda photo: session.predict(Image.open(photo))}
    for quality in QUALITIES:
        ways[quality] = lambda photo, d=Detector(quality): d.detect(photo).mask  # noqa: B008
    times = {name: [] for name in ways}
    for photos in ROUNDS * np.array_split(bench.sample(120), 12):
        for name, work in ways.items():
            for _ in range(1 if name == "peer" else 4):  # until the other's threads have gone idle
                work(photos[0])
            times[name] += [1000 * seconds(work, photo) for photo in photos]
    rounds = {name: np.median(np.reshape(times[name], (ROUNDS, -1)), 1) for name in ways}
    for quality in QUALITIES:
        yield f"JPEG to mask, {quality}", "ms", np.median(times[quality]), np.median(times["peer"])
        ratios = rounds["peer"] / rounds[quality]
        yield f"JPEG to mask, {quality}, worst round", "times faster", ratios.min()
        yield f"JPEG to mask, {quality}, best round", "times faster", ratios.max()


def process(bench):
    """Whole processes, beside `rembg i -m u2net` and smartcrop.py's command."""
    out = bench.scratch / "out.png"
    for name, photo in ("small photo", bench.sample(1)[0]), ("12 MP", bench.large(12)):
        peer = command(REMBG, "i", "-m", "u2net", photo, out, repeats=3)
        for job in ["detect"], ["cut", "--overwrite", "-o", out]:
            ours = command(SUBITIZE, *job, photo, repeats=5)
            yield f"{job[0]}, {name}", "s", ours[0], peer[0]
            yield f"{job[0]}, {name}", "MB", ours[1], peer[1]
    out, smartcrop = out.with_suffix(".jpg"), SUBITIZE.with_name("smartcroppy")
    peer = command(smartcrop, "--width", 400, "--height", 400, photo, out, repeats=5)
    ours = command(SUBITIZE, "crop", photo, "-s", "400x400", "--overwrite", "-o", out, repeats=5)
    yield "crop to 400x400, 12 MP", "s", ours[0], peer[0]
    yield "crop to 400x400, 12 MP", "MB", ours[1], peer[1]
