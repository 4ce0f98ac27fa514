"""The options that detect, cut and crop share, and the run that they all start."""

import mimetypes
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import IO, TYPE_CHECKING, Any

import click

from subitize.batch.places import Stream, place, split_settings
from subitize.model import QUALITIES, Quality
from subitize.options import FORMATS, Format, parse_counts

if TYPE_CHECKING:
    from subitize.batch.writing import Destination
    from subitize.jobs import Job

_FILE_SUFFIXES = {*mimetypes.types_map, ".jsonl", ".parquet", ".jxl", ".psd"}

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def names_out_of(*choices: str) -> Callable[[Any, Any, Sequence[str]], tuple[str, ...]]:
    """A callback for an option that is repeated, or lists its values with commas."""

    def parse(_context: Any, _option: Any, values: Sequence[str]) -> tuple[str, ...]:
        names = {name.strip().lower() for value in values for name in value.split(",")}
        if unknown := names - set(choices):
            raise click.BadParameter(f"{min(unknown)!r} is not one of {', '.join(choices)}")
        return tuple(sorted(names))

    return parse


model_option = click.option(
    "--model",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
    help="A file made by `subitize export`, in place of the shipped model.",
)
device_option = click.option(
    "--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True
)
threads_option = click.option(
    "--threads", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]"
)
format_option = click.option(
    "--format", type=click.Choice(FORMATS), help="The format to write into a folder or to -."
)


def batch_options(default_quality: Quality) -> Decorator:
    """Add the shared options, and hand them to the command as one `Batch`."""
    options = [
        click.argument("paths", nargs=-1, metavar="PATH..."),
        click.option(
            "--quality",
            "-q",
            type=click.Choice(QUALITIES),
            default=default_quality,
            show_default=True,
        ),
        click.option(
            "--count",
            type=click.IntRange(1, 4),
            help="Take this many of the most prominent things; 4 is four or more.",
        ),
        click.option("--json", "as_json", is_flag=True, help="Print one line of JSON a photo."),
        click.option("--overwrite", is_flag=True, help="Replace files that are in the way."),
        click.option(
            "--from",
            "listed",
            type=click.File(encoding="utf-8-sig", errors="surrogateescape"),
            help="Read more paths, one a line, from a file or from - for standard input.",
        ),
        click.option(
            "--where-count",
            "counts",
            type=parse_counts,
            default="0+",
            metavar="COUNTS",
            help="Keep only photos with these counts, such as 1, 2+ or 0,2+.",
        ),
        model_option,
        device_option,
        threads_option,
        click.option(
            "--ray",
            is_flag=False,
            flag_value="local",
            metavar="[ADDRESS]",
            help="Run on a Ray cluster, or with no address on a Ray started here.",
        ),
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_batch(**values: Any) -> None:
            batch = Batch(**{name: values.pop(name) for name in Batch.__annotations__})
            if len(batch.paths) == 1 and os.path.isfile(batch.paths[0]) and not batch.ray:
                from subitize.runtime import preload

                preload(batch.model, batch.threads, batch.device)
            command(batch, **values)

        decorated: Callable[..., None] = with_batch
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise click.UsageError(str(error)) from error


def file_format(out: str | None, asked: Format | None) -> Format | None:
    """The format to write: that of the file that `out` names, or else the one asked for."""
    if out is None or not _names_a_file(out):
        return asked
    suffix = _suffix(out)[1:]
    named = next((known for known in FORMATS if known == suffix.replace("jpeg", "jpg")), None)
    if named is None:
        raise click.UsageError(f"cannot write .{suffix}; choose .png, .jpg or .webp")
    if asked not in (None, named):
        raise click.UsageError(f"--format {asked} does not match {out}")
    return named


def _suffix(out: str) -> str:
    return os.path.splitext(split_settings(out)[0])[1].lower()


def _names_a_file(out: str) -> bool:
    from subitize.photo import SUFFIXES

    return _suffix(out) in SUFFIXES and not os.path.isdir(out)


@dataclass(frozen=True)
class Batch:
    paths: tuple[str, ...]
    quality: Quality
    count: int | None
    as_json: bool
    overwrite: bool
    listed: IO[str] | None
    counts: tuple[int, ...]
    model: str | None
    device: str
    threads: int | None
    ray: str | None

    def run(self, job: "Job", out: str | None, results: Sequence[str] = ()) -> None:
        """Do the job, report as it goes, and exit with its status."""
        from subitize.batch.finding import Inputs, read_list
        from subitize.batch.run import run
        from subitize.batch.work import Plan
        from subitize.cli.report import report

        if "" in (*self.paths, out):  # an unset shell variable, most likely
            raise click.UsageError("a path is empty")
        if not self.paths and self.listed is None:
            raise click.UsageError("name at least one photo, folder or pattern")
        destination = self._destination(out, job) if out is not None else None
        folder = destination.folder if destination and not destination.file else None
        inputs = Inputs(self.paths, read_list(self.listed or ()), folder)
        if folder and inputs.holds(folder) and (self.overwrite or not self._only_files()):
            raise click.UsageError(f"{out} holds the photos themselves; choose another --out")
        plan = Plan(
            replace(job, count=self.count),
            self.quality,
            self.counts,
            destination,
            self.model,
            self.device,
        )
        engine = None
        if self.ray:
            if "-" in (*self.paths, out):
                raise click.UsageError("--ray cannot use standard input or output")
            from subitize.batch.on_ray import on_ray

            engine = partial(on_ray, address=self.ray)
        outcomes = run(inputs, plan, results, self.threads, engine)
        countable = None if self.listed else Inputs(self.paths, out=folder)
        sys.exit(report(outcomes, plan, self.as_json, countable))

    def _only_files(self) -> bool:
        from subitize.batch.finding import names_one_photo

        return self.listed is None and all(map(names_one_photo, self.paths))

    def _destination(self, out: str, job: "Job") -> "Destination":
        from subitize.batch.writing import Destination

        if job.command == "detect" or not (out == "-" or _names_a_file(out)):
            if "-" in (*self.paths, out):
                raise click.UsageError("a folder of outputs needs named photos, and - is not one")
            if not os.path.isdir(out) and (os.path.exists(out) or _suffix(out) in _FILE_SUFFIXES):
                raise click.UsageError(f"cannot write the file {out}; name a folder, or end with /")
            return Destination(place(out), self.overwrite)
        if len(self.paths) != 1 or not self._only_files():
            raise click.UsageError(f"{out} can take one photo; name a folder for several")
        if out == "-":
            if self.as_json:
                raise click.UsageError("--json and --out - both need standard output")
            return Destination(Stream(), file="-")
        location, settings = split_settings(out)
        folder, name = os.path.split(location)
        return Destination(place(folder + settings), self.overwrite, name)
