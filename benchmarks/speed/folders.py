"""Batches: rate, memory, kills and Ray."""

import itertools
import random
import signal
import subprocess
import time

from benchmarks.speed.measure import REMBG, SUBITIZE, command, seconds
from subitize.cpus import usable_cpus
from subitize.detector import squashed
from subitize.model import SHIPPED
from subitize.photo import Photo
from subitize.pipeline import in_order
from subitize.runtime import Network


def write_masks(folder, out, *options):
    return SUBITIZE, "detect", folder, "--save", "mask", "--json", "-o", out, *options


def steady_rate(words, photos):
    """Photos a second between the first tenth of the lines and the last, so without start-up."""
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        times = [time.perf_counter() for _ in run.stdout]
    assert len(times) == photos
    return (photos - 1 - photos // 10) / (times[-1] - times[photos // 10])


def rate(bench):
    """Whole processes. The peer gets every tenth photo, and its start-up is counted only once."""
    photos, out = bench.sample(1000), bench.scratch / "out"
    ours = len(photos) / command(*write_masks(bench.folder, out))[0]
    few, more = (
        command(REMBG, "p", "-m", "u2net", "-om", bench.linked(name, some), out / name)[0]
        for name, some in (("few", photos[:1]), ("more", photos[::10]))
    )
    each = (more - few) / (len(photos[::10]) - 1)
    yield (
        "writing masks, beside rembg p",
        "photos/s",
        ours,
        len(photos) / (few + each * (len(photos) - 1)),
    )

    network, squares = Network(SHIPPED, 1, "cpu"), [squashed(Photo(p), 256)[0] for p in photos[::2]]
    network.run(squares[0])
    bare = len(squares) / seconds(list, in_order(network.run, squares, usable_cpus()))
    yield "writing masks, beside the bare network, one photo a core", "photos/s", ours, bare


def scale(bench):
    for count in 2000, 20_000:
        folder = bench.linked(
            f"in{count}", itertools.islice(itertools.cycle(bench.sample(1000)), count)
        )
        peak = command(*write_masks(folder, bench.scratch / f"out{count}", "-q", "fast"))[1]
        yield f"peak memory, {count} photos", "MB", peak


def listing(bench):
    """All the names are in one folder, which is the worst case."""
    folder, photo = bench.scratch / "flat", bench.sample(1)[0]
    folder.mkdir()
    for start, stop in (0, 100), (100, 1_000_000):
        for index in range(start, stop):
            (folder / f"{index}.jpg").symlink_to(photo)
        words = write_masks(folder, bench.scratch / f"out{stop}")
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            yield f"first result among {stop} names", "s", seconds(run.stdout.readline)
            run.send_signal(signal.SIGINT)
            yield f"Ctrl-C among {stop} names", "s", seconds(run.wait)


def kills(bench):
    def files(out):
        found = (p for p in out.rglob("*") if p.is_file() and "ledger" not in p.name)
        return {path.relative_to(out): path.read_bytes() for path in found}

    clean, killed, rng = bench.scratch / "clean", bench.scratch / "killed", random.Random(0)
    took = command(*write_masks(bench.folder, clean, "-q", "fast"))[0]
    words, hits = write_masks(bench.folder, killed, "-q", "fast"), 0
    for _ in range(20):
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            time.sleep(rng.uniform(0, took / 10))
            run.kill()
        hits += run.returncode == -signal.SIGKILL
    yield "kills at random moments", "kills", hits
    yield "files written between the kills", "files", len(files(killed))
    command(*words)
    yield (
        "files that differ from a clean run's",
        "files",
        len(files(clean).items() ^ files(killed).items()),
    )


def ray(bench):
    photos = bench.sample(1000)
    one = bench.linked("one", photos[:1])
    yield "start-up and one photo", "s", command(*write_masks(one, bench.scratch / "a", "--ray"))[0]
    on_ray = steady_rate(write_masks(bench.folder, bench.scratch / "b", "--ray"), len(photos))
    on_threads = steady_rate(write_masks(bench.folder, bench.scratch / "c"), len(photos))
    yield (
        "a photo on Ray, beside threads",
        "core-ms",
        *(1000 * usable_cpus() / r for r in (on_ray, on_threads)),
    )
