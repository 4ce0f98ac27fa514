"""A run from start to end: find, skip what is done, work, record."""

import sqlite3
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import TypeAlias

from subitize.batch.finding import Found, Inputs
from subitize.batch.ledger import Ledger
from subitize.batch.results import check_results, write_results
from subitize.batch.work import Outcome, Plan, Task, process
from subitize.cpus import usable_cpus
from subitize.detector import Detector
from subitize.pipeline import in_order

Engine: TypeAlias = Callable[[Iterable[Task | Outcome], Plan], Iterator[Outcome]]
"""Turns each task into its outcome, and passes on the outcomes that are already known."""


def run(
    inputs: Inputs,
    plan: Plan,
    results: Sequence[str] = (),
    threads: int | None = None,
    engine: Engine | None = None,
) -> Generator[Outcome]:
    """Each photo's outcome, once it is safely recorded. `results` names the tables to write."""
    threads = threads or usable_cpus()
    listing = iter(inputs)
    first = list(islice(listing, 2))
    found = chain(first, listing)
    detector = (replace(plan, device="cpu") if engine else plan).detector(threads)
    if len(first) > 1:
        detector = detector.for_many()
    engine = engine or partial(on_threads, detector=detector, threads=threads)

    if plan.destination is None or plan.destination.file:
        yield from engine((_failed(f) if f.error else Task(f.place) for f in found), plan)
        return

    out = plan.destination
    try:
        with closing(Ledger(out.folder, plan.job.command, plan.options)) as ledger:
            check_results(results, out, ledger)
            model = detector.model_id
            for outcome in engine(_tasks(found, ledger, model), plan):
                if outcome.task.stem and not outcome.resumed:
                    photo = outcome.task.photo
                    if "error" not in outcome.record:
                        earlier = ledger.files(photo, same_options=True)
                        out.remove({n: w for n, w in earlier.items() if n not in outcome.written})
                    record = outcome.record | {"model": model, "quality": plan.quality}
                    ledger.store(photo, outcome.task.stamp, record, outcome.written)
                yield outcome
            write_results(results, plan, out, ledger)
    except sqlite3.Error as error:
        raise OSError(f"cannot keep the ledger of {out.folder.shown}: {error}") from error


def on_threads(
    items: Iterable[Task | Outcome], plan: Plan, detector: Detector, threads: int
) -> Iterator[Outcome]:
    def work(item: Task | Outcome) -> Outcome:
        return process(item, plan, detector) if isinstance(item, Task) else item

    return in_order(work, items, threads)


def _tasks(photos: Iterable[Found], ledger: Ledger, model: str) -> Iterator[Task | Outcome]:
    for found in photos:
        photo = found.place
        if found.error:
            yield _failed(found)
        elif not ledger.wrote(photo) and (stem := ledger.claim(photo, found.name)):
            size, modified = photo.stat() or (None, None)
            task = Task(photo, stem, f"{size} {modified} {model}", ledger.files(photo))
            if record := ledger.finished(photo, task.stamp):
                del record["model"], record["quality"]
                yield Outcome(task, record | {"path": photo.shown}, resumed=True)
            else:
                yield task


def _failed(found: Found) -> Outcome:
    return Outcome(Task(found.place), {"path": found.place.shown, "error": found.error})
