import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from subitize.cpus import usable_cpus
from subitize.evaluation.settings import TASKS, Settings
from subitize.model import QUALITIES, Quality

if TYPE_CHECKING:
    from subitize.evaluation.datasets import Dataset
    from subitize.evaluation.methods import Method
    from subitize.evaluation.run import Evaluation

_FILE = click.Path(dir_okay=False, path_type=Path)
_PROBLEMS_SHOWN = 20


@click.command(context_settings={"show_default": True})
@click.argument(
    "datasets",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@click.option(
    "--method",
    "--model",
    "--maps",
    "-m",
    "methods",
    metavar="[NAME=]WHAT",
    multiple=True,
    help="fast, balanced, best, an ONNX export, a checkpoint, or a folder of saved maps. "
    "Repeat it to compare methods with the first.  [default: the shipped model]",
)
@click.option(
    "--quality",
    "-q",
    type=click.Choice(list(QUALITIES)),
    default="balanced",
    help="For model files, and for the shipped model if no method is named.",
)
@click.option("--split", help="A split, or all.  [default: test, if the set has one]")
@click.option(
    "--task",
    "tasks",
    type=click.Choice(list(TASKS)),
    multiple=True,
    help="Score only this; may be repeated.",
)
@click.option("--every", type=click.IntRange(1), default=1, help="Score every nth photo.")
@click.option("--stretch", is_flag=True, help="Stretch each mask to 0..1, as many toolboxes do.")
@click.option("--resize", is_flag=True, help="Scale maps of another size to their truth.")
@click.option(
    "--sigma",
    type=click.FloatRange(0.1, 1000),
    default=Settings.sigma,
    help="The blur that turns fixations into a density, in pixels.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="For intervals and AUC-Judd.")
@click.option("--workers", type=click.IntRange(1), help="Processes.  [default: one a core]")
@click.option(
    "--out",
    "-o",
    "outs",
    type=_FILE,
    multiple=True,
    help="A .json, .csv, .md, .tex or .html report; may be repeated.",
)
@click.option("--per-photo", type=_FILE, help="A CSV file for every photo's own scores.")
@click.option("--overwrite", is_flag=True, help="Replace reports that exist.")
def evaluate(
    datasets: tuple[Path, ...],
    methods: tuple[str, ...],
    quality: Quality,
    split: str | None,
    tasks: tuple[str, ...],
    workers: int | None,
    outs: tuple[Path, ...],
    per_photo: Path | None,
    overwrite: bool,
    **protocol: Any,
) -> None:
    """Score models or saved maps against labelled photos.

    Each of DATASETS is a folder as its authors publish it, or images/ beside masks/, counts.csv,
    boxes.csv or fixations.csv. Anything left out is listed, and the exit status is then 1.
    """
    from subitize.evaluation.choosing import choose_dataset, choose_methods
    from subitize.evaluation.reports import FORMATS, Report, data, terminal, write

    if unknown := [out for out in outs if out.suffix.lower() not in FORMATS]:
        raise click.UsageError(f"{unknown[0]}: --out must end in {', '.join(FORMATS)}")
    if per_photo in outs:
        raise click.UsageError("--per-photo and --out name the same file")
    writers = {out: FORMATS[out.suffix.lower()] for out in outs}
    writers |= {per_photo: data.per_photo_csv} if per_photo else {}
    if not overwrite and (taken := [path for path in writers if path.exists()]):
        raise click.ClickException(f"{taken[0]} exists; pass --overwrite to replace it")

    settings = Settings(tuple(dict.fromkeys(tasks or TASKS)), **protocol)
    with tempfile.TemporaryDirectory() as scratch:
        sets = [choose_dataset(path, split) for path in datasets]
        chosen = choose_methods(methods or [quality], sets, quality, Path(scratch))
        report = Report(_run(sets, chosen, settings, workers or usable_cpus()))
        terminal.show(report)
        for path, render in writers.items() if report.tables else ():
            write(path, render(report))
    _finish(report.problems, bool(report.tables))


def _run(
    sets: "list[Dataset]", chosen: "list[list[Method]]", settings: Settings, workers: int
) -> "list[Evaluation]":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from subitize.evaluation import run

    pairs = list(zip(sets, chosen, strict=True))
    for dataset, methods in pairs:  # a mistake in the last set should not wait for the first
        run.plan(dataset, methods, settings)
    console, columns = Console(stderr=True), (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        total = sum(len(dataset[:: settings.every]) for dataset in sets)
        advance = partial(bar.advance, bar.add_task("Scoring", total=total))
        return [run.evaluate(*pair, settings, workers, advance) for pair in pairs]


def _finish(problems: list[str], scored: bool) -> None:
    lines = problems[:_PROBLEMS_SHOWN]
    if rest := problems[_PROBLEMS_SHOWN:]:
        lines.append(f"and {len(rest):,} more" + scored * "; --out FILE.json lists them all")
    if problems or not scored:
        heading = "some photos were left out" if scored else "nothing could be scored"
        raise click.ClickException("\n  ".join([heading, *lines]))
