"""Train every network of He et al. 2017, and write the paper's tables 1, 2, 3 and 5.

    python benchmarks/he2017/tables.py DATA --scale cpu|gpu|paper [--runs DIR] [--out DIR]

DATA holds SOS-VOC, VOC2007, PASCAL-S and near-duplicates.csv, as docs/he-2017.md describes.
Stop it at any time: the same command goes on from where it was.
"""

import argparse
import csv
import json
import multiprocessing
import tomllib
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, stdev

import torch
from scoring import Scores, score_pascal, score_sos

from subitize.evaluation.metrics.counts import CLASSES
from subitize.files import whole_file
from subitize.training import loop
from subitize.training.config import read_config
from subitize.training.data.choosing import digest
from subitize.training.progress import show_log
from subitize.training.run import Places
from subitize.training.weights import load_net, read_checkpoint

HERE = Path(__file__).parent
CONFIGS = HERE.parents[1] / "configs/he2017"
SCALES = tomllib.loads((HERE / "scales.toml").read_text())
SHARED = {f"shared-from-{n}": f"Conv{n}-5".replace("5-5", "5") for n in (5, 4, 3, 2, 1)}
SCORED_ON = {
    **dict.fromkeys(SHARED, ("SOS-VOC", "PASCAL-S")),
    **dict.fromkeys(["concatenated", "cascaded"], ("PASCAL-S",)),
    **dict.fromkeys(["swapped", "classifier"], ("SOS-VOC",)),
    **dict.fromkeys(["adaptive", "independent"], ("SOS-VOC", "PASCAL-S")),
}


@dataclass
class Study:
    places: Places
    settings: list[str]
    pretraining_steps: int
    steps: int
    seeds: int
    repeated: list[str]
    scored_at: int
    figures: dict[tuple[str, int, str], Scores] = field(default_factory=dict)
    """By network, seed and data set."""
    _models: dict[tuple[str, int], Path] = field(default_factory=dict)

    def model(self, name: str, seed: int = 0) -> Path:
        """Trained when first needed. Every seed starts from the same two pre-trained networks."""
        if (name, seed) not in self._models:
            steps = self.pretraining_steps if name.startswith("pretrain") else self.steps
            settings = [*self.settings, f"steps={steps}", f"seed={seed}"]
            settings += [f"name={name}-seed-{seed}"] if seed else []
            config = read_config(CONFIGS / f"{name}.toml", settings)
            for earlier in config.start:
                self.model(earlier)
            self._models[name, seed] = loop.train(config, self.places, loop.hardware(), "resume")
        return self._models[name, seed]

    def values(self, name: str, dataset: str, figure: str) -> list[float]:
        """One for each seed."""
        seeds = self._seeds(name)
        for seed in seeds:
            if (name, seed, dataset) not in self.figures:
                self.figures[name, seed, dataset] = self._scores(self.model(name, seed), dataset)
        return [self.figures[name, seed, dataset][figure] for seed in seeds]

    def best_shared(self) -> str:
        """The paper takes the best of table 1, which is on test photos; this goes by validation."""

        def final_loss(name: str) -> float:
            history = read_checkpoint(self.model(name)).notes["history"]
            return [loss for _, *what, loss in history if what == ["validation", "mask"]][-1]

        return min(SHARED, key=final_loss)

    def work_ahead(self, jobs: int, threads: int, sharing: bool) -> None:
        """Train and score in several processes, since one small network cannot fill a GPU."""
        names = [name for name in SCORED_ON if sharing or name not in SHARED]
        runs = [(name, seed) for name in names for seed in self._seeds(name)]
        spawn = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(jobs, spawn, _set_up, (threads,)) as pool:
            list(pool.map(self.model, ["pretrain-segmenter", "pretrain-subitizer"]))
            list(pool.map(self._train_and_score, *zip(*runs, strict=True)))

    def _train_and_score(self, name: str, seed: int) -> None:
        for dataset in SCORED_ON[name]:
            self._scores(self.model(name, seed), dataset)

    def _seeds(self, name: str) -> range:
        return range(self.seeds if name in self.repeated else 1)

    def _scores(self, model: Path, dataset: str) -> Scores:
        kept = model.with_name(f"{dataset}-{self.scored_at}-{digest(model)[:8]}.json")
        if not kept.exists():
            print(f"Scoring {model.parent.name} on {dataset}", flush=True)
            score = score_pascal if dataset == "PASCAL-S" else score_sos
            net = load_net(model).to(loop.hardware().device)
            scores = score(net, self.places.data, self.scored_at)
            with whole_file(kept) as file:
                file.write(json.dumps(scores).encode())
        return json.loads(kept.read_text())


def tables(study: Study, sharing: bool) -> Iterator[str]:
    def change(name: str, baseline: str, figure: str) -> str:
        own, other = (mean(study.values(n, "SOS-VOC", figure)) for n in (name, baseline))
        return f"{own - other:+.3f}"

    def rows(names: dict[str, str], dataset: str, figures: Iterable[str]) -> list[list[str]]:
        return [
            [label, *(_spread(study.values(name, dataset, figure)) for figure in figures)]
            for name, label in names.items()
        ]

    main = {"adaptive": "Adaptive (proposed)", "independent": "Independent"}
    others = {"cascaded": "Cascaded", "concatenated": "Concatenated"}
    if sharing:
        tasks = [
            ("Detection, MAE", "independent", "mae"),
            ("Subitizing, mAP", "classifier", "map_11"),
        ]
        yield _table(
            "Table 1: sharing convolutions, as a change from independent networks, on SOS-VOC",
            ["", "Independent", *SHARED.values()],
            [
                [
                    *rows({base: task}, "SOS-VOC", [figure])[0],
                    *(change(n, base, figure) for n in SHARED),
                ]
                for task, base, figure in tasks
            ],
        )
        best = study.best_shared()
        others[best] = f"Shared, {SHARED[best]}"
    yield _table(
        "Table 2: the baselines, on PASCAL-S",
        ["", "Adaptive F", "MAE", "Max F, raw map", "MAE, raw map"],
        rows(main | others, "PASCAL-S", ["adaptive_f", "mae", "raw_max_f", "raw_mae"]),
    )
    yield _table(
        "Table 3: with and without objects, on SOS-VOC",
        ["", "All: precision", "All: MAE", "Empty: MAE", "Objects: precision", "Objects: MAE"],
        rows(
            main,
            "SOS-VOC",
            ["adaptive_precision", "mae", "empty_mae", "object_adaptive_precision", "object_mae"],
        ),
    )
    counters = {"swapped": "Swapped (proposed)", "classifier": "Fine-tuned classifier"}
    yield _table(
        "Table 5: average precision of each count, on SOS-VOC",
        ["", *CLASSES, "Mean"],
        rows(counters, "SOS-VOC", [*(f"ap_11_{count}" for count in CLASSES), "map_11"]),
    )


def _spread(values: list[float]) -> str:
    return f"{mean(values):.3f}" + (f" ± {stdev(values):.3f}" if len(values) > 1 else "")


def _table(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"### {title}", "", *lines, ""])


def _set_up(threads: int) -> None:
    show_log()
    torch.set_num_threads(threads)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--scale", choices=SCALES, required=True)
    parser.add_argument("--runs", type=Path, default=Path("runs/he2017"))
    parser.add_argument("--out", type=Path, default=HERE / "results")
    parser.add_argument(
        "--steps", type=int, help="for each compared network, instead of the scale's"
    )
    parser.add_argument("--no-table-1", action="store_true", help="skip the five shared networks")
    parser.add_argument("--jobs", type=int, default=1, help="networks to train at once")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="for each job")
    args = parser.parse_args()

    _set_up(args.threads)
    scale, name = SCALES[args.scale], args.scale
    if args.steps:
        scale, name = scale | {"steps": args.steps}, f"{name}-{args.steps}"
    study = Study(Places(args.data, args.runs / name), **scale)
    if args.jobs > 1:
        study.work_ahead(args.jobs, args.threads, sharing=not args.no_table_1)
    text = "\n".join(tables(study, sharing=not args.no_table_1))
    print(text)

    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / f"{name}.md").write_text(text, "utf-8")
    with (args.out / f"{name}.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["network", "seed", "dataset", "figure", "value"])
        for run, scores in sorted(study.figures.items()):
            writer.writerows([*run, figure, f"{value:.4f}"] for figure, value in scores.items())


if __name__ == "__main__":
    main()
