"""Train the networks that learn from counts alone, and score their gaze, masks, counts and pop-out.

    python benchmarks/counts_alone/tables.py DATA [--runs DIR] [--out DIR] [--table NAME]...

DATA holds SOS-VOC, MIT1003, OSIE, Toronto, ECSSD and near-duplicates.csv.
Finished runs and exports under --runs are used again.
"""

import argparse
import csv
import io
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import torch
from gaze_choice import GazeChoice
from pop_out import CHANCE, KINDS, search_array

from subitize import Detector
from subitize.evaluation.datasets import open_dataset
from subitize.evaluation.methods import Model
from subitize.evaluation.reports import write
from subitize.evaluation.reports.data import to_csv
from subitize.evaluation.reports.markup import markdown_table, to_markdown
from subitize.evaluation.reports.report import Cell, Report
from subitize.evaluation.run import evaluate
from subitize.evaluation.settings import Settings
from subitize.files import whole_file
from subitize.training import loop
from subitize.training.config import read_config
from subitize.training.data.choosing import digest
from subitize.training.export import export
from subitize.training.nets import build
from subitize.training.nets.ssp import Ssp
from subitize.training.progress import show_log
from subitize.training.run import Places
from subitize.training.weights import read_checkpoint, start_from

HERE = Path(__file__).parent
CONFIGS = HERE.parents[1] / "configs/counts-alone"
ARRAYS = 40
LARGE = "SUP, DINOv2-S at 448, rarity"


class Row(NamedTuple):
    config: str
    trained: bool = True
    rarity: bool = False
    side: int | None = None
    """To run at, instead of the config's."""


ROWS = {
    "SSP, DINOv2-S": Row("ssp-dinov2"),
    "SSP, DINOv2-S, rarity": Row("ssp-dinov2", rarity=True),
    "SUP, DINOv2-S": Row("sup-dinov2"),
    "SUP, DINOv2-S, rarity": Row("sup-dinov2", rarity=True),
    LARGE: Row("sup-dinov2", rarity=True, side=448),
    "SUP without feedback": Row("sup-without-feedback"),
    "SUP without feedback, rarity": Row("sup-without-feedback", rarity=True),
    "Untrained DINOv2-S": Row("ssp-dinov2", trained=False),
    "Untrained DINOv2-S, rarity": Row("ssp-dinov2", trained=False, rarity=True),
    "SSP, ResNet-18": Row("ssp-resnet18"),
    "SSP, whole ResNet-18": Row("ssp-resnet18-whole"),
    "Untrained ResNet-18": Row("ssp-resnet18", trained=False),
    "SSP, ResNet-50": Row("ssp-resnet50"),
    "Untrained ResNet-50": Row("ssp-resnet50", trained=False),
}
SSP = [name for name, row in ROWS.items() if name.startswith("SSP") and not row.rarity]
GAZE = [name for name in ROWS if name not in ("SUP without feedback", LARGE)]
MASKS = ["SUP, DINOv2-S", "SUP without feedback", "SSP, DINOv2-S", "Untrained DINOv2-S"]
SCORED = {  # the task, the data set, its split, every how many photos, and the rows
    "gaze": ("gaze", "Toronto", None, 1, GAZE),
    "masks": ("masks", "ECSSD", None, 5, MASKS),
    "counts": ("counts", "SOS-VOC", "test", 2, SSP),
    "gaze-448": ("gaze", "Toronto", None, 1, [LARGE]),
    "masks-448": ("masks", "ECSSD", None, 5, [LARGE]),
}
POP_OUT = [*SSP, "SUP, DINOv2-S", "SUP, DINOv2-S, rarity", "Untrained DINOv2-S, rarity"]


class Study:
    def __init__(self, places: Places) -> None:
        self.places, self._machine = places, loop.hardware()

    def file(self, name: str) -> Path:
        """The row's export, with the gaze settings that suit it best."""
        row = ROWS[name]
        weights = self._trained(row.config)
        file = weights.with_name(f"{name} {digest(weights)[:8]}.onnx")
        if not file.exists():
            print(f"Choosing the gaze settings of {name}", flush=True)
            net = _net(weights, row.trained, row.side)
            gaze = self._choice.best(net, (1.0, 2.0, 3.0, 4.0) if row.rarity else (0.0,))
            net.spec = net.spec.model_copy(update={"gaze": gaze})
            with whole_file(file) as opened:
                opened.write(export(net))
        return file

    def _trained(self, name: str) -> Path:
        config = read_config(CONFIGS / f"{name}.toml")
        for earlier in config.start:
            self._trained(earlier)
        return loop.train(config, self.places, self._machine, "resume")

    @cached_property
    def _choice(self) -> GazeChoice:
        return GazeChoice(self.places.data)


@lru_cache(maxsize=1)
@torch.no_grad()
def _net(weights: Path, trained: bool, side: int | None) -> Ssp:
    """Untrained, it has the pretrained backbone, weighs all channels alike and always counts 1."""
    torch.manual_seed(0)
    spec = read_checkpoint(weights).spec
    net = build(spec.model_copy(update={"side": side or spec.side}), not trained).eval()
    if trained:
        start_from(net, weights)
    else:
        net.count.weight.fill_(1 / net.count.in_features)
        net.count.bias[1] = 1
    return net


def scored(study: Study, table: str) -> tuple[str, str]:
    task, folder, split, every, names = SCORED[table]
    dataset = open_dataset(study.places.data / folder, split)
    models = [Model(name, file=study.file(name)) for name in names]
    report = Report([evaluate(dataset, models, Settings((task,), every))])
    return to_markdown(report), to_csv(report)


def pop_out(study: Study) -> tuple[str, str]:
    arrays = [[search_array(kind, seed) for seed in range(ARRAYS)] for kind in KINDS]
    rows = [["", *KINDS, "all"], ["Chance", *[f"{CHANCE:.3f}"] * 4]]
    for name, file in ({"Shipped gaze head": None} | {n: study.file(n) for n in POP_OUT}).items():
        detect = Detector(threads=torch.get_num_threads(), model=file).detect
        found = [sum(a.found_by(detect(a.picture).gaze) for a in kind) / ARRAYS for kind in arrays]
        rows.append([name, *(f"{share:.3f}" for share in (*found, sum(found) / len(found)))])
    return _plain(f"Share of peaks on the odd one, in {ARRAYS} of our own arrays a kind", rows)


def choices(study: Study) -> tuple[str, str]:
    chosen = {name: read_checkpoint(study.file(name)).spec.gaze.model_dump() for name in ROWS}
    rows = [[name, *(f"{value:g}" for value in gaze.values())] for name, gaze in chosen.items()]
    return _plain("`net.gaze`, as chosen on MIT1003 and OSIE", [["", *chosen[SSP[0]]], *rows])


def _plain(title: str, rows: list[list[str]]) -> tuple[str, str]:
    csv.writer(sheet := io.StringIO(), lineterminator="\n").writerows(rows)
    table = markdown_table([[Cell(text) for text in row] for row in rows])
    return f"### {title}\n\n{table}\n", sheet.getvalue()


def main() -> None:
    others = {"pop-out": pop_out, "choices": choices}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs/counts-alone"))
    parser.add_argument("--out", type=Path, default=HERE / "results")
    parser.add_argument("--table", choices=[*SCORED, *others], action="append")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    args = parser.parse_args()

    show_log()
    torch.set_num_threads(args.threads)
    study = Study(Places(args.data, args.runs))
    for name in args.table or [*SCORED, *others]:
        text, sheet = scored(study, name) if name in SCORED else others[name](study)
        print(text, flush=True)
        write(args.out / f"{name}.md", text)
        write(args.out / f"{name}.csv", sheet)


if __name__ == "__main__":
    main()
