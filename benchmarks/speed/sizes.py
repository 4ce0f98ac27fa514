"""Each job at its default quality, by size, format and interface, to the encoded output."""

import io
import itertools

import httpx
from PIL import Image

from benchmarks.speed.measure import REMBG, SUBITIZE, command, median_ms, server
from subitize import Detector
from subitize.jobs import Crop, Cut, Detect
from subitize.options import Shape

BATCH = {0.1: 16, 2: 8, 12: 4, 50: 2}
"""Megapixels, and how many photos of that size make a batch."""


def _smartcrop(photo):
    """What smartcrop.py's command does, without its start-up."""
    from smartcrop import SmartCrop

    image = Image.open(photo)
    best = SmartCrop().crop(image, 100, 100)["top_crop"]
    x, y = best["x"], best["y"]
    image = image.crop((x, y, x + best["width"], y + best["height"]))
    image.thumbnail((400, 400), Image.Resampling.LANCZOS)
    image.save(io.BytesIO(), "JPEG", quality=90)


def _python(job, detector, photo):
    result = detector.detect(photo)
    return job.fields(result), list(job.files(result))


def _http(client, name, photo, form):
    files = {"file": io.BytesIO(photo.read_bytes())}
    client.post(f"/v1/{name}", files=files, data=form).raise_for_status()


def grid(bench):
    import rembg

    session, detector = rembg.new_session("u2net"), Detector()
    jobs = {
        Detect(): (detector, {}, lambda photo: session.predict(Image.open(photo))),
        Cut(): (
            detector.with_quality("best"),
            {},
            lambda photo: rembg.remove(photo.read_bytes(), session=session),
        ),
        Crop(shapes=Shape.parse_all(["400x400"])): (detector, {"size": "400x400"}, _smartcrop),
    }
    for *_, peer in jobs.values():  # a first call is slow, and the peers' are timed only once
        peer(bench.sample(1)[0])
    with server(SUBITIZE, "serve") as (url, _), httpx.Client(base_url=url, timeout=99) as client:
        for megapixels, suffix in itertools.product(BATCH, ["jpg", "png", "heic"]):
            photo, many = bench.large(megapixels, suffix), BATCH[megapixels]
            folder = bench.linked(photo.name + "s", [photo] * many)
            for job, (model, form, peer) in jobs.items():
                name, repeats = job.command, 1 if megapixels > 12 else 3
                case = f"{name}, {megapixels} MP {suffix}"
                ours = median_ms(_python, job, model, photo, repeats=repeats)
                yield (
                    f"{case}, HTTP",
                    "ms",
                    median_ms(_http, client, name, photo, form, repeats=repeats),
                )

                options = [f"--{key}={value}" for key, value in form.items()]
                options += ["--json"] if name == "detect" else ["-o", bench.scratch / case / "out"]
                seconds, memory = command(SUBITIZE, name, folder, *options)
                yield f"{case}, batch of {many}", "ms", 1000 * seconds / many
                yield f"{case}, batch of {many}", "MB", memory

                wholes = [command(SUBITIZE, name, photo, *options)]
                if name == "cut" and suffix == "jpg":
                    wholes.append(
                        command(REMBG, "i", "-m", "u2net", photo, bench.scratch / "a.png")
                    )
                yield f"{case}, process", "ms", *(1000 * whole[0] for whole in wholes)
                yield f"{case}, process", "MB", *(whole[1] for whole in wholes)
                yield f"{case}, Python", "ms", ours, median_ms(peer, photo, repeats=1)
