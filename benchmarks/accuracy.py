"""Score the three qualities, and U²-Net, and write the CSV files in results/.

    python benchmarks/accuracy.py DATA SCORES [--rembg PROGRAM] [--workers N] [RUN ...]

DATA holds the sets as docs/results.md lists them. Every photo's scores are kept in SCORES, and a
run whose scores are there is not repeated. All the runs take about an hour of one core.
"""

import argparse
import pickle
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from subitize.cpus import usable_cpus
from subitize.evaluation.datasets import Dataset, open_dataset
from subitize.evaluation.methods import Method, Model, Saved
from subitize.evaluation.reports import Report, write
from subitize.evaluation.reports.data import to_csv
from subitize.evaluation.run import Evaluation, evaluate
from subitize.evaluation.settings import Settings
from subitize.files import whole_file
from subitize.model import QUALITIES
from subitize.training.data.voc import read_objects

RESULTS = Path(__file__).parent / "results"
OURS = [Model(quality, quality) for quality in QUALITIES]
SAMPLE_STEPS = {"SOD": 3, "ECSSD": 10, "PASCAL-S": 8, "DUTS-TE": 50}
"""U²-Net is slow, so it sees about 100 photos of each set."""


class Bench:
    def __init__(self, data: Path, scores: Path, rembg: str, workers: int) -> None:
        self.data, self.scores, self.rembg, self.workers = data, scores, rembg, workers

    def masks(self) -> list[Evaluation]:
        return [self._ours(open_dataset(self.data / name), "masks") for name in SAMPLE_STEPS]

    def published_maps(self) -> list[Evaluation]:
        sod = self.data / "SOD"
        methods = [Saved(name, sod / "published" / name) for name in ("DSS", "Amulet")]
        return [self._kept(open_dataset(sod), "published", "masks", lambda: methods)]

    def counts(self) -> list[Evaluation]:
        return [self._ours(open_dataset(self.data / "SOS-VOC", "test"), "counts")]

    def gaze(self) -> list[Evaluation]:
        return [self._ours(open_dataset(self.data / "Toronto"), "gaze")]

    def crops(self) -> list[Evaluation]:
        return [self._ours(_every(open_dataset(self.data / "DUTS-TE"), 20), "crops")]

    def objects(self) -> list[Evaluation]:
        """SOS-VOC has no boxes. VOC's are taken where there are as many as people counted."""
        test, samples = open_dataset(self.data / "SOS-VOC", "test"), []
        for sample in test:
            boxes = read_objects(self.data / "VOC2007", sample.name).boxes if sample.count else ()
            if len(boxes) == sample.count:
                samples.append(replace(sample, boxes=boxes))
        return [self._ours(replace(test, samples=tuple(samples)), "objects")]

    def u2net(self) -> list[Evaluation]:
        """On a sample of each mask set, and on the photos in which people counted nothing."""
        test = open_dataset(self.data / "SOS-VOC", "test")
        empty = tuple(replace(sample, boxes=()) for sample in test if sample.count == 0)
        evaluations = []
        for ours in [*self.masks(), self._ours(replace(test, samples=empty), "masks")]:
            sample = _every(ours.dataset, SAMPLE_STEPS.get(ours.dataset.name, 1))
            theirs = self._kept(sample, "u2net", "masks", partial(self._rembg, sample))
            both = theirs.scores["masks"] | ours.scores["masks"]
            scores = {name: {s.name: both[name][s.name] for s in sample} for name in both}
            evaluations.append(replace(theirs, scores={"masks": scores}))
        return evaluations

    def _rembg(self, dataset: Dataset) -> list[Method]:
        maps = self.scores / "u2net" / dataset.name
        with tempfile.TemporaryDirectory() as photos:
            for image in filter(None, (sample.image for sample in dataset)):
                Path(photos, image.name).symlink_to(image.resolve())
            subprocess.run([self.rembg, "p", "-m", "u2net", "-om", photos, maps], check=True)
        return [Saved("U²-Net", maps)]

    def _ours(self, dataset: Dataset, task: str) -> Evaluation:
        return self._kept(dataset, "ours", task, lambda: list(OURS))

    def _kept(
        self, dataset: Dataset, whose: str, task: str, methods: Callable[[], list[Method]]
    ) -> Evaluation:
        path, settings = self.scores / f"{dataset.name}-{whose}-{task}.pickle", Settings((task,))
        if not path.exists():
            print("Scoring", path.stem, flush=True)
            evaluation = evaluate(dataset, methods(), settings, self.workers)
            if evaluation.problems:
                raise SystemExit("\n".join(evaluation.problems))
            with whole_file(path) as file:
                pickle.dump(evaluation.scores, file)
        return Evaluation(dataset, [], settings, pickle.loads(path.read_bytes()), [])


def _every(dataset: Dataset, step: int) -> Dataset:
    return replace(dataset, samples=dataset.samples[::step])


def main() -> None:
    runs = ["published_maps", "counts", "gaze", "objects", "masks", "u2net", "crops"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("scores", type=Path)
    parser.add_argument("runs", nargs="*", default=runs, help=", ".join(runs))
    parser.add_argument("--rembg", default="rembg", help="the program that runs U²-Net")
    parser.add_argument("--workers", type=int, default=usable_cpus())
    options = parser.parse_args()
    bench = Bench(options.data, options.scores, options.rembg, options.workers)
    for run in options.runs:
        write(RESULTS / f"{run}.csv", to_csv(Report(getattr(bench, run)())))


if __name__ == "__main__":
    main()
