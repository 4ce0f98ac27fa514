"""How well a given count picks objects, and how well objects match VOC's instance masks.

    python benchmarks/steering.py DATA [--cutouts SET] [--model FILE] [--out CSV]

Writes results/steering.csv. DATA holds the sets as docs/results.md lists them.
"""

import argparse
import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment

from subitize import Detector
from subitize.evaluation.datasets import Dataset, open_dataset
from subitize.grids import Bools, bounds, sigmoid
from subitize.model import QUALITIES
from subitize.training.data.shapes import pieces
from subitize.training.data.voc import VOID, read_objects

COMPOSITES = 100
SIZE = (512, 384)
CASES = {
    "1 of a large and a small object": (1, [(0.09, 0.16), (0.015, 0.04)]),
    "2 of two large and a small object": (2, [(0.06, 0.1), (0.06, 0.1), (0.01, 0.02)]),
}
"""The count to give, and the range of each object's share of the picture."""


def cutouts(dataset: Dataset, judge: Detector) -> Iterator[Image.Image]:
    """Whole objects in one piece that the model counts as one, where they were photographed."""
    for sample in dataset:
        mask = sample.load_mask()
        box, (height, width) = bounds(mask), mask.shape
        if not box or min(box) == 0 or box[2] == width or box[3] == height or mask.mean() < 0.08:
            continue
        if pieces(mask).max() == 1 and judge.detect(sample.load_photo()).count == 1:
            cutout = sample.load_photo().pixels()
            cutout.putalpha(Image.fromarray(mask).convert("L"))
            yield cutout.crop(box)


def composite(
    things: list[Image.Image],
    backdrops: list[Image.Image],
    shares: list[tuple[float, float]],
    random: np.random.Generator,
) -> tuple[Image.Image, list[Bools]]:
    """Each object lies anywhere that it fits whole, and none covers another."""
    while True:
        picture, masks = backdrops[random.integers(len(backdrops))].copy(), []
        for share in shares:
            thing = things[random.integers(len(things))]
            area = np.asarray(thing.getchannel("A")).sum() / 255
            scale = (random.uniform(*share) * np.prod(SIZE) / area) ** 0.5
            thing = thing.resize((round(thing.width * scale), round(thing.height * scale)))
            corner = tuple(random.integers(np.subtract(SIZE, thing.size).clip(1)).tolist())
            layer = Image.new("RGBA", SIZE)
            layer.paste(thing, corner)
            picture.paste(layer, mask=layer)
            masks.append(np.asarray(layer.getchannel("A")) > 127)
        if np.sum(masks, 0).max() == 1:
            return picture, masks


def iou(one: Bools, other: Bools) -> float:
    return (one & other).sum() / max(1, (one | other).sum())


def picked(detector: Detector, picture: Image.Image, truth: Bools, count: int) -> dict[str, float]:
    steered = detector.detect(picture, count=count)
    network = Image.fromarray(sigmoid(steered._outputs.mask)).resize(SIZE)
    return {
        "without_count": iou(detector.detect(picture).mask > 0.5, truth),
        "network_alone": iou(np.asarray(network) > 0.5, truth),
        "with_count": iou(steered.mask > 0.5, truth),
    }


def matched(detector: Detector, photo: Path, instances: np.ndarray, count: int) -> dict[str, float]:
    """The mean IoU of `count` objects with the instances that suit them; a missing one scores 0."""
    truths = [instances == n for n in np.setdiff1d(instances, [0, VOID])]

    def score(given: int | None) -> float:
        found = detector.detect(photo, count=given).objects[:count]
        said = [(o.mask > 0.5) & (instances != VOID) for o in found]
        overlaps = np.array([[iou(s, t) for t in truths] for s in said]).reshape(-1, len(truths))
        return overlaps[linear_sum_assignment(overlaps, maximize=True)].sum() / count

    return {"without_count": score(None), "with_count": score(count)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--cutouts", default="ECSSD")
    parser.add_argument("--model")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/steering.csv")
    options = parser.parse_args()
    data, detector = options.data, Detector(threads=1, model=options.model)

    things = list(islice(cutouts(open_dataset(data / options.cutouts), detector), COMPOSITES))
    test = open_dataset(data / "SOS-VOC", "test")
    backdrops = [s.load_photo().resized(SIZE) for s in test if s.count == 0]
    random = np.random.default_rng(0)
    trials = {}
    for case, (count, shares) in CASES.items():
        made = (composite(things, backdrops, shares, random) for _ in range(COMPOSITES))
        trials[case] = picked, [(picture, np.any(m[:count], 0), count) for picture, m in made]
    voc = [(s, read_objects(data / "VOC2007", s.name)) for s in test if s.count]
    for case, counts in {"VOC, one object": [1], "VOC, several objects": [2, 3, 4]}.items():
        chosen = [(s, objects) for s, objects in voc if objects.instances and s.count in counts]
        trials[case] = matched, [(s.image, o.load_instances(), s.count) for s, o in chosen]

    with options.out.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["dataset", "photos", "method", "metric", "value"])
        for case, (measure, photos) in trials.items():
            for quality in QUALITIES:
                scores = [measure(detector.with_quality(quality), *photo) for photo in photos]
                for metric in scores[0]:
                    value = np.mean([score[metric] for score in scores])
                    table.writerow([case, len(photos), quality, metric, f"{value:.4f}"])


if __name__ == "__main__":
    main()
