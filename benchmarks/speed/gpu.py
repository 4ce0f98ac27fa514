"""Throughput on an NVIDIA GPU: PyTorch in batches at half precision, and `device="cuda"`."""

import itertools
from functools import partial

import numpy as np

from benchmarks.speed.measure import seconds
from subitize import Detector
from subitize.cpus import usable_cpus
from subitize.detector import squashed
from subitize.model import SIDES
from subitize.photo import Photo
from subitize.pipeline import in_order

BATCHES = (64, 256)
PHOTOS = 8192


def batches(bench):
    """From JPEG files to counts and full-size 8-bit masks in the host's memory."""
    import torch
    import torch.nn.functional as F
    from torch.utils.data import DataLoader
    from torchvision.io import ImageReadMode, decode_jpeg, read_file

    from subitize.training.weights import load_net

    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans again for each number of tokens
    torch.set_grad_enabled(False)
    exact, net = (load_net().to("cuda", memory_format=torch.channels_last) for _ in range(2))
    net.bfloat16().encoder.merge = exact.encoder.merge
    photos = bench.sample(512)

    def on_cpu(group, side):
        opened = [Photo(path) for path in group]
        squares = np.stack([squashed(photo, side)[0] for photo in opened])
        return torch.from_numpy(squares), [photo.size[::-1] for photo in opened]

    def upload(squares, shapes):
        return squares.cuda(non_blocking=True).permute(0, 3, 1, 2) / 255, shapes

    def threads(groups, side):
        decode = partial(on_cpu, side=side)
        return itertools.starmap(upload, in_order(decode, groups, usable_cpus() // 2))

    def processes(groups, side):
        decode = partial(on_cpu, side=side)
        workers = max(1, usable_cpus() - 2)
        options = {"collate_fn": decode, "pin_memory": True, "multiprocessing_context": "fork"}
        return itertools.starmap(upload, DataLoader(groups, None, num_workers=workers, **options))

    def nvjpeg(groups, side):
        def decode(group):
            decoded = decode_jpeg([read_file(str(p)) for p in group], ImageReadMode.RGB, "cuda")
            resize = {"size": side, "mode": "bilinear", "antialias": True}
            squares = [F.interpolate(pixels[None].float(), **resize) for pixels in decoded]
            return torch.cat(squares) / 255, [pixels.shape[1:] for pixels in decoded]

        return in_order(decode, groups, 1)

    def answer(model, squares, shapes):
        said = model(squares.to(model.mean.dtype, memory_format=torch.channels_last))
        pairs = zip(said.masks[-1].float().split(1), shapes, strict=True)
        full = [F.interpolate(x, tuple(shape), mode="bilinear").flatten() for x, shape in pairs]
        levels = (255 * torch.cat(full).sigmoid()).round().byte()
        host = torch.empty_like(levels, device="cpu", pin_memory=True)
        return said.count.argmax(1).cpu(), host.copy_(levels)

    def rate(decoder, quality, batch):
        """The next batches are decoded while the network runs. Starting the decoders counts."""

        def work(number):
            groups = np.resize(photos, (number // batch, batch)).tolist()
            for decoded in decoder(groups, SIDES[quality]):
                answer(net, *decoded)

        work(2 * batch)
        case = f"{quality}, decoded by {decoder.__name__}, batches of {batch}"
        return case, "photos/s", PHOTOS / seconds(work, PHOTOS)

    tried = {
        way: rate(way[0], "balanced", way[1])
        for way in itertools.product((threads, processes, nvjpeg), BATCHES)
    }
    yield from tried.values()
    decoder, batch = max(tried, key=lambda way: tried[way][-1])
    yield from (rate(decoder, quality, batch) for quality in ("fast", "best"))

    squares, shapes = next(threads([photos[: BATCHES[-1]]], SIDES["balanced"]))
    halved = squares.to(torch.bfloat16, memory_format=torch.channels_last)
    taken = np.median([seconds(lambda: net(halved).count.cpu()) for _ in range(7)])
    yield "balanced, the network alone", "photos/s", len(halved) / taken
    ours, truth = (answer(model, squares, shapes) for model in (net, exact))
    yield "counts as in float32", "%", 100 * (ours[0] == truth[0]).float().mean().item()
    apart = (ours[1].float() - truth[1]).abs().mean().item()
    yield "mean difference from the masks in float32", "of 255", apart


def provider(bench):
    """The product's own way: a float32 export, a photo at a time."""
    from subitize.training.export import export
    from subitize.training.weights import load_net

    model, photos = bench.scratch / "float.onnx", bench.sample(512)
    model.write_bytes(export(load_net(), int8=False))
    detector = Detector(device="cuda", model=model, threads=4)

    def masks():
        return [result.mask.size for result in detector.detect_many(photos)]

    masks()
    yield "balanced, detect_many on four threads", "photos/s", len(photos) / seconds(masks)
    few = photos[::12]
    each = [1000 * seconds(lambda photo: detector.detect(photo).mask, photo) for photo in few]
    yield "JPEG to mask, balanced", "ms", np.median(each)
    on_cpu = Detector(model=model)
    apart = [abs(detector.detect(photo).mask - on_cpu.detect(photo).mask).mean() for photo in few]
    yield "mean difference from the same file's masks on the CPU", "of 255", 255 * np.mean(apart)
