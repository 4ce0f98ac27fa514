"""Data sets, read as their authors publish them or as plain `images/` with labels beside it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

from subitize.errors import DataError
from subitize.evaluation.datasets import layouts
from subitize.evaluation.datasets.sample import Sample

__all__ = ["DataError", "Dataset", "Sample", "open_dataset"]


@dataclass(frozen=True)
class Dataset(Sequence[Sample]):
    name: str
    samples: tuple[Sample, ...]
    problems: tuple[str, ...] = ()
    """Labels without a photo, and photos without a label that the others have."""
    split: str | None = None
    other_splits: frozenset[str] = frozenset()
    """The names of the photos that are not in `split`."""

    def __len__(self) -> int:
        return len(self.samples)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | Sequence[Sample]:
        return self.samples[index]

    @property
    def names(self) -> frozenset[str]:
        """Of the photos in every split."""
        return self.other_splits | {sample.name for sample in self.samples}

    @property
    def splits(self) -> list[str]:
        return sorted({sample.split for sample in self.samples if sample.split})

    def only(self, split: str) -> "Dataset":
        if split not in self.splits:
            known = f"it has {', '.join(self.splits)}" if self.splits else "it has no splits"
            raise DataError(f"{self.name} has no split called {split!r}: {known}")
        chosen = tuple(sample for sample in self.samples if sample.split == split)
        others = self.names - {sample.name for sample in chosen}
        loose = (f"{s.name}: in no split" for s in self.samples if s.labels and not s.split)
        return Dataset(self.name, chosen, (*self.problems, *loose), split, others)


def open_dataset(path: str | os.PathLike[str], split: str | None = None) -> Dataset:
    """The photos of a folder in name order: all of them, or those of one split."""
    root = Path(path)
    if not root.is_dir():
        raise DataError(f"{root}: no such folder")
    photos, sources = layouts.find_photos(root), list(layouts.find_labels(root))
    if photos is None and not sources:
        sources = [(root, layouts.bare_masks(root))]
    fields: dict[str, dict[str, Any]] = {
        name: {"image": image} for name, image in (photos or {}).items()
    }
    problems = []
    for source, labels in sources:
        for name, known in labels.items():
            if photos is None or name in photos:
                fields.setdefault(name, {}).update(known)
            else:
                problems.append(f"{name}: in {source.name}, but there is no such photo")
        problems += [f"{name}: not in {source.name}" for name in photos or () if name not in labels]
    if not fields:
        raise DataError(
            f"{root}: not a data set; expected photos in images/, beside masks/, counts.csv, "
            "boxes.csv or fixations.csv, or one of the published layouts"
        )
    samples = tuple(Sample(name, **fields[name]) for name in sorted(fields))
    dataset = Dataset(root.resolve().name, samples, tuple(problems))
    return dataset if split is None else dataset.only(split.lower())
