"""Time subitize beside its peers, and update results.csv. docs/performance.md has the set-up."""

import csv
import tempfile
from pathlib import Path

import click

from benchmarks.speed import folders, gpu, load, products, single, sizes
from benchmarks.speed.measure import Bench, machine

RESULTS = Path(__file__).with_name("results.csv")
PARTS = {
    "masks": single.masks,
    "process": single.process,
    "sizes": sizes.grid,
    "products": products.rate,
    "folder": folders.rate,
    "scale": folders.scale,
    "listing": folders.listing,
    "kills": folders.kills,
    "ray": folders.ray,
    "http": load.rate,
    "soak": load.soak,
}
ON_A_GPU = {"gpu": gpu.batches, "cuda": gpu.provider}
EVERY = PARTS | ON_A_GPU


@click.command()
@click.argument(
    "photos", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
)
@click.argument("parts", nargs=-1, type=click.Choice(EVERY))
def main(photos, parts):
    """PHOTOS is a folder of small JPEGs. With no PARTS, run all that need no GPU.

    Each part replaces its own rows for this kind of machine.
    """
    for part in parts or PARTS:
        rows, here = [], machine(part in ON_A_GPU)
        with tempfile.TemporaryDirectory() as scratch:
            for case, unit, *figures in EVERY[part](Bench(photos, Path(scratch))):
                ours, peer, *_ = [float(f"{figure:.4g}") for figure in figures] + [""]
                rows.append([part, case, unit, ours, peer, here])
                print(f"{part:8} {case:64} {ours:>9} {peer:>9} {unit}", flush=True)
        old = list(csv.reader(RESULTS.read_text().splitlines()))[1:] if RESULTS.exists() else []
        rows += [row for row in old if (row[0], row[-1]) != (part, here)]
        rows.sort(key=lambda row: (row[-1], list(EVERY).index(row[0])))
        with RESULTS.open("w", newline="") as file:
            header = "part", "case", "unit", "subitize", "peer", "machine"
            csv.writer(file, lineterminator="\n").writerows([header, *rows])


main()
