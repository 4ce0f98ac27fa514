"""Inputs and instruments."""

import os
import re
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

import subitize
from subitize.cpus import usable_cpus

SUBITIZE, REMBG = (Path(sys.executable).with_name(name) for name in ("subitize", "rembg"))
# The peer's libraries would otherwise report their use, or open a browser.
os.environ.update(ORT_DISABLE_TELEMETRY="1", GRADIO_ANALYTICS_ENABLED="False", BROWSER="true")


@dataclass
class Bench:
    folder: Path
    scratch: Path

    def sample(self, count):
        photos = sorted(self.folder.glob("*.jpg"))
        return photos[:: max(1, len(photos) // count)][:count]

    def linked(self, name, photos):
        """A folder of links to these photos, a thousand to a subfolder."""
        for index, photo in enumerate(photos):
            link = self.scratch / name / str(index // 1000) / f"{index}{photo.suffix}"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(photo)
        return self.scratch / name

    def large(self, megapixels, suffix="jpg"):
        """The first photo whose subject fills over a quarter of it, enlarged, with sensor noise."""
        path = self.scratch / f"{megapixels}.{suffix}"
        if not path.exists():
            source = next(p for p in self.sample(50) if subitize.detect(p).mask.mean() > 0.25)
            height = round((megapixels * 1e6 * 3 / 4) ** 0.5)
            pixels = np.asarray(Image.open(source).convert("RGB").resize((height * 4 // 3, height)))
            noise = np.random.default_rng(0).integers(-4, 5, (*pixels.shape[:2], 1), np.int16)
            photo = Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8))
            if suffix == "heic":
                import pillow_heif

                pillow_heif.from_pillow(photo).save(
                    path, quality=50, enc_params={"preset": "ultrafast"}
                )
            else:
                photo.save(path, quality=92, compress_level=1)
        return path


def cpu(field):
    return re.search(rf"(?m)^(?:{field})\s*: (.*)|\Z", Path("/proc/cpuinfo").read_text())[1] or ""


def vectors():
    telling = {"avx2", "avx512f", "avx512_vnni", "avx_vnni", "amx_int8", "asimddp"}
    return sorted(telling.intersection(cpu("flags|Features").split()))


def machine(gpu):
    parts = [cpu("model name"), f"{usable_cpus()} cores", " ".join(vectors())]
    if gpu:
        parts.append(subprocess.getoutput("nvidia-smi -i 0 --query-gpu=name --format=csv,noheader"))
    return "; ".join(parts)


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def median_ms(work, *arguments, repeats=3):
    return 1000 * statistics.median(seconds(work, *arguments) for _ in range(repeats))


def command(*words, repeats=1):
    """The median seconds and peak megabytes of a whole process, by GNU time."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "%M", *map(str, words)], capture_output=True, check=True
        )
        runs.append((time.perf_counter() - start, int(done.stderr.split()[-1]) * 1024 / 1e6))
    return np.median(runs, 0)


@contextmanager
def server(*words):
    """Start a server on a free loopback port; gives its URL and its process."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [*words, "--host", "127.0.0.1", "--port", port]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, words)), **quiet) as process:
        try:
            for _ in range(1200):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}", process
        finally:
            process.kill()
