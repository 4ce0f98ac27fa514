"""Which photos a run trains on, which it validates on, and which it must never see.

A photo is known by its file's content, so a copy under another name or in another set shares its
fate: it cannot be left out here and trained on there.
"""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from subitize.evaluation.datasets import DataError, Sample, open_dataset
from subitize.evaluation.sheet import read_sheet
from subitize.training.config import Selection, Source
from subitize.training.data.voc import Objects, read_objects

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Item:
    """A photo with everything that is known about it."""

    sample: Sample
    source: Source
    objects: Objects | None
    content: str

    @property
    def labels(self) -> set[str]:
        sample = self.sample
        boxed = sample.boxes is not None or (self.objects and sample.count is not None)
        empty = self.source.scenery or sample.count == 0
        known = {
            "mask": sample.mask or empty or (self.source.boxes_as_masks and boxed),
            "count": sample.count is not None or empty,
            "gaze": sample.fixations is not None,
            "classes": self.objects and self.objects.instances,
        }
        return {label for label, present in known.items() if present}

    @property
    def fingerprint(self) -> str:
        """Changes when the photo or any of its labels does."""
        sample, source, objects = self.sample, self.source, self.objects
        facts: list[object] = [self.content, source.scenery, source.boxes_as_masks]
        facts += [sample.count, sample.boxes, sample.mask and digest(sample.mask)]
        if sample.fixations is not None:
            facts.append(sample.load_fixations().tobytes())
        if objects:
            facts += [objects.boxes, objects.classes]
            facts.append(objects.instances and digest(objects.instances))
        return repr(facts)

    def count_alone(self) -> "Item":
        """Without any other label, so that none can be read."""
        sample = Sample(self.sample.name, self.sample.image, count=self.sample.count)
        return Item(sample, self.source, None, self.content)

    def validates(self, fraction: float) -> bool:
        """The same for every seed, and however many photos are added later."""
        return int(self.content[:8], 16) < fraction * 16**8


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def find_items(source: Source, root: Path, forbidden: set[str]) -> list[Item]:
    dataset = open_dataset(root / source.path, source.split)
    if dataset.problems:
        first, more = dataset.problems[0], len(dataset.problems) - 1
        log.warning("%s: %s%s", dataset.name, first, f" (and {more} more)" if more else "")
    samples = [s for s in dataset if any(fnmatchcase(s.name, name) for name in source.names)]
    if not samples:
        raise DataError(f"{root / source.path}: no photo's name matches {source.names}")
    if source.split is None:  # a set's own test photos are trained on only when asked for
        forbidden = forbidden | _contents(s for s in dataset if s.split == "test")
    items = [
        Item(s, source, read_objects(root / source.objects, s.name) if source.objects else None, c)
        for s in samples
        if (c := _content(s)) not in forbidden
    ]
    if source.most is None:
        return items
    # By the end of the digest, since its start says which photos are for validation.
    return sorted(items, key=lambda item: (-len(item.labels), item.content[::-1]))[: source.most]


def left_out(selections: Iterable[Selection], root: Path) -> set[str]:
    """The content of each photo in the data sets, and in the CSV files of `set,image`."""
    found = set()
    for selection in selections:
        path = root / selection.path
        if path.suffix.lower() != ".csv":
            found |= _contents(open_dataset(path, selection.split))
            continue
        names = defaultdict(set)
        for row in read_sheet(path, "set", "image"):
            names[root / row.text("set")].add(row.name)
        for folder in filter(Path.exists, names):
            found |= _contents(s for s in open_dataset(folder) if s.name in names[folder])
    return found


def _contents(samples: Iterable[Sample]) -> set[str]:
    return set(map(_content, samples))


def _content(sample: Sample) -> str:
    if sample.image is None:
        raise DataError(f"{sample.name}: a label without a photo; put the photos in images/")
    return digest(sample.image)
