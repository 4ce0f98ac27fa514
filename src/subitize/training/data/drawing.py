"""Batches. Each follows from the seed, the step and the process alone, so a run can resume."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from subitize.pipeline import in_order
from subitize.training.config import Config, ShippedNet
from subitize.training.data.augment import move, recolour
from subitize.training.data.batch import Batch, Columns, columns
from subitize.training.data.composites import LAYERS, compose
from subitize.training.data.preparing import Data
from subitize.training.data.steering import steer


@dataclass(frozen=True)
class _Drawn:
    seed: int
    side: int
    photos: Columns
    cutouts: Columns | None
    scenery: Columns | None


def training_batches(
    data: Data, config: Config, steps: Iterable[int], process: int, device: torch.device
) -> Iterator[Batch]:
    """Each also seeds PyTorch for its step, which settles dropout too."""
    load = partial(Batch.from_columns, device=device)
    for drawn in in_order(partial(_draw, data, config, process), steps, 2):
        torch.manual_seed(drawn.seed)
        with device:
            batch = move(load(drawn.photos), config.augment)
            if drawn.cutouts and config.composites:
                scenery = load(drawn.scenery).image if drawn.scenery else None
                batch += compose(load(drawn.cutouts), scenery, config.composites)
            if isinstance(config.net, ShippedNet) and config.net.steering:
                batch = steer(batch, config.net.steering)
            batch = batch.at(drawn.side)
            if config.augment.colour:
                batch = replace(batch, image=recolour(batch.image))
        yield batch


def validation_batches(data: Data, config: Config, device: torch.device) -> Iterator[Batch]:
    """At the side that training uses most."""
    size = max(config.training_sizes, key=lambda size: size.share)
    rows, at_once = range(len(data.validation)), size.batch or config.batch
    for start in rows[::at_once]:
        yield Batch.of(data.validation.take(rows[start : start + at_once]), device).at(size.side)


def _draw(data: Data, config: Config, process: int, step: int) -> _Drawn:
    """Reads from disk, so it runs ahead on a thread and must leave PyTorch's generator alone."""
    sizes = config.training_sizes
    shares = np.array([size.share for size in sizes])
    together = np.random.default_rng([config.seed, step])  # so that no process waits for another
    size = sizes[together.choice(len(sizes), p=shares / shares.sum())]
    random = np.random.default_rng([config.seed, step, 1 + process])

    def load(rows: Iterable[int]) -> Columns:
        return columns(data.training.take(rows))

    n, share = size.batch or config.batch, config.composites.share if config.composites else 0
    pasted = min(n - 1, int(np.ceil(n * share)))
    photos = load(random.choice(len(data.odds), n - pasted, p=data.odds))
    cutouts = scenery = None
    if pasted:
        picks = random.choice(data.cutouts, (pasted, LAYERS))
        alike = random.random((pasted, 1)) < 0.6  # things that stand out together often match
        cutouts = load(np.where(alike, picks[:, :1], picks).ravel())
        scenery = load(random.choice(data.scenery, pasted)) if len(data.scenery) else None
    return _Drawn(int(random.integers(2**63)), size.side, photos, cutouts, scenery)
