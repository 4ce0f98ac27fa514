"""All that happens to one photo in a batch: the same function on a thread and in a Ray actor."""

import errno
import hashlib
import json
import os
from dataclasses import dataclass, field, fields

from subitize.batch.ledger import Record, Written
from subitize.batch.places import Place
from subitize.batch.writing import Destination
from subitize.detector import Detector
from subitize.errors import ModelError, PhotoError
from subitize.jobs import Job
from subitize.model import Quality
from subitize.photo import Photo


@dataclass(frozen=True)
class Plan:
    """What is the same for every photo of a run."""

    job: Job
    quality: Quality = "balanced"
    counts: tuple[int, ...] = (0, 1, 2, 3, 4)
    """Photos with another count are looked at, and then left alone."""
    destination: Destination | None = None
    model: str | None = None
    device: str = "cpu"

    def detector(self, threads: int | None) -> Detector:
        return Detector(self.quality, threads, self.device, self.model)

    @property
    def options(self) -> str:
        """Stands for all that shapes the outputs, bar the model.

        Ledgers store it, so it leaves out defaults: a new option must not disown old records.
        """
        job = {f.name: v for f in fields(self.job) if (v := getattr(self.job, f.name)) != f.default}
        text = json.dumps([job, self.quality, self.counts], sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def selects(self, record: Record) -> bool:
        return "error" in record or record["count"] in self.counts


@dataclass(frozen=True)
class Task:
    photo: Place
    stem: str = ""
    stamp: str = ""
    """Changes with the photo and with the model."""
    ours: dict[str, Written] = field(default_factory=dict)
    """What earlier runs wrote for this photo."""


@dataclass(frozen=True)
class Outcome:
    task: Task
    record: Record
    written: dict[str, Written] = field(default_factory=dict)
    resumed: bool = False


def process(task: Task, plan: Plan, detector: Detector) -> Outcome:
    """A bad photo becomes a record. Only what would fail every photo is raised."""
    try:
        report, written = _process(task, plan, detector)
    except Exception as error:
        full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        if full or isinstance(error, ModelError | BrokenPipeError):
            raise
        report, written = {"error": _cause(error)}, {}
    return Outcome(task, {"path": task.photo.shown} | report, written)


def _process(task: Task, plan: Plan, detector: Detector) -> tuple[Record, dict[str, Written]]:
    with task.photo.open() as file:
        photo = Photo(file)
    result = plan.job.detect(detector, photo)
    if result.count not in plan.counts:
        return {"count": result.count}, {}
    report = plan.job.fields(result)
    if (destination := plan.destination) is None:
        return report, {}
    stem, suffix = os.path.splitext(destination.file) if destination.file else (task.stem, "")
    files = {
        file._replace(suffix=suffix[1:] or file.suffix).name(stem): file.content
        for file in plan.job.files(result)
    }
    written = destination.write(files, task.ours)
    return report | ({"files": list(written)} if written else {}), written


def _cause(error: Exception) -> str:
    match error:
        case PhotoError():
            return error.cause
        case OSError(strerror=str(reason)):
            return reason[:1].lower() + reason[1:]
        case OSError() | ValueError():
            return str(error)
    return repr(error)
