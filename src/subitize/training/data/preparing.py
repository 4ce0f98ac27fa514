"""From a config's data sets to the photos that its run draws from."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from subitize.cpus import usable_cpus
from subitize.evaluation.datasets import DataError
from subitize.pipeline import in_order
from subitize.training.config import Config, ConfigError, CountsAloneNet, ShippedNet, Source
from subitize.training.data.choosing import Item, digest, find_items, left_out
from subitize.training.data.labelling import labelled, opinions
from subitize.training.data.records import Record, to_record
from subitize.training.data.store import Cache, Photos, Store
from subitize.training.nets import COUNTS, Network
from subitize.training.run import Places
from subitize.training.weights import load_net

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Data:
    training: Photos
    validation: Photos
    odds: NDArray[Any]
    """Of drawing each training photo."""
    cutouts: NDArray[np.intp]
    scenery: NDArray[np.intp]
    """The training photos that composites are pasted from, and onto."""

    @property
    def keys(self) -> list[str]:
        return [store.key for store in (*self.training.stores, *self.validation.stores)]


def prepare(config: Config, learns: Collection[str], places: Places, device: torch.device) -> Data:
    """Validation photos keep the labels that they came with, whatever a teacher would say."""
    forbidden = left_out(config.leave_out, places.data)
    splits = [_split(source, config, learns, places.data, forbidden) for source in config.data]
    if not any(item.labels.intersection(learns) for items, _ in splits for item in items):
        raise DataError(
            f"{places.data / config.data[0].path}: the teacher would only teach its own answers, "
            "since no photo has a label; put masks/, counts.csv or fixations.csv beside images/"
        )
    cache = Cache(places.cache, config.record_side)
    training = [_decoded(items, cache) for items, _ in splits]
    validation = [_decoded(items, cache) for _, items in splits]
    if config.teacher:
        training = list(_taught(training, config, places, cache, device))
    photos = Photos(training)
    cutouts = _cutouts(photos, config, places, device)
    return Data(
        photos, Photos(validation), _odds(photos, config), cutouts, _scenery(photos, config)
    )


def _split(
    source: Source, config: Config, learns: Collection[str], root: Path, forbidden: set[str]
) -> tuple[list[Item], list[Item]]:
    items = find_items(source, root, forbidden)
    if isinstance(config.net, CountsAloneNet):
        items = [item.count_alone() for item in items]
    useful = [item for item in items if item.labels.intersection(learns)]
    validation = [item for item in useful if item.validates(config.validation)]
    training = [
        i for i in (items if config.teacher else useful) if not i.validates(config.validation)
    ]
    if not training:
        raise DataError(
            f"{root / source.path}: no photo to train on; {len(items)} are not left out, "
            f"{len(useful)} of those have a label that this network learns from "
            f"({', '.join(sorted(learns))}), and {len(validation)} of those are for validation"
        )
    name = (root / source.path).resolve().name
    log.info("%s: %d photos to train on, %d to validate on", name, len(training), len(validation))
    return training, validation


def _decoded(items: list[Item], cache: Cache) -> Store:
    records = in_order(partial(to_record, side=cache.side), items, usable_cpus())
    return cache.store((item.fingerprint for item in items), records, len(items), "Decoding")


def _taught(
    stores: list[Store], config: Config, places: Places, cache: Cache, device: torch.device
) -> Iterator[Store]:
    assert config.teacher
    path = places.weights(config.teacher.weights)
    teacher = _expert(path, device)
    facts = [digest(path), config.teacher.model_dump_json(exclude={"weights"})]
    for store in stores:
        given: list[Record] = list(store.records)
        records = labelled(teacher, given, config.teacher)
        yield cache.store([store.key, *facts], records, len(given), "Model-labelling")


def _expert(path: Path, device: torch.device) -> Network:
    net = load_net(path)
    if not isinstance(net.spec, ShippedNet):
        raise ConfigError(f"{path}: a teacher or a judge must be a network of the kind `shipped`")
    return net.to(device)


def _odds(photos: Photos, config: Config) -> NDArray[Any]:
    def spread(share: float, over: NDArray[np.bool_]) -> NDArray[Any]:
        return share * over / max(1, over.sum())

    probabilities, origin = photos.column("count"), _origin(photos)
    count = np.where(probabilities.any(1), probabilities.argmax(1), -1)
    odds = np.zeros(len(photos))
    for index, source in enumerate(config.data):
        own = origin == index
        if shares := source.count_shares:
            if (count[own] < 0).any():
                raise ConfigError(f"{source.path}: `count_shares` needs a count for every photo")
            by_count = sum(spread(shares[n], own & (count == n)) for n in range(COUNTS))
            odds += source.share * by_count / np.sum(by_count)
        else:
            odds += spread(source.share, own)
    several = probabilities[:, 2:].sum(1) > 0.6
    told_apart = photos.column("boxes").any((1, 2)) & (photos.column("objects") > 1)
    odds += spread(config.boost.several, several)
    odds += spread(config.boost.overlapping, several & told_apart)
    return odds / odds.sum()


def _cutouts(
    photos: Photos, config: Config, places: Places, device: torch.device
) -> NDArray[np.intp]:
    rows = np.flatnonzero(photos.column("cutout").any(1))
    if not (how := config.composites):
        return rows
    if not len(rows):
        raise DataError("composites need a mask of one whole object, clear of the frame; none is")
    if how.judge:
        counts = photos.column("count")[rows]
        if not (config.teacher and config.teacher.weights == how.judge):  # else it has spoken
            said = opinions(_expert(places.weights(how.judge), device), photos.take(rows), 256)
            counts = np.array([count for count, _, _ in said])
        rows = rows[counts[:, 1] > how.confidence]
        if not len(rows):
            raise ConfigError(f"{how.judge} is sure of no cut-out; lower `composites.confidence`")
    log.info("%d cut-outs for composites", len(rows))
    return rows


def _scenery(photos: Photos, config: Config) -> NDArray[np.intp]:
    """Scenery and photos counted as 0, less the fifth that a teacher found least empty."""
    scenery = np.array([source.scenery for source in config.data])[_origin(photos)]
    counts = photos.column("count")
    rows = np.flatnonzero(scenery | (photos.column("counted") & (counts.argmax(1) == 0)))
    empty = counts[rows, 0]
    return rows[empty >= np.quantile(empty, 0.2)] if len(rows) else rows


def _origin(photos: Photos) -> NDArray[np.intp]:
    """Which of the config's data sets each photo came from."""
    sizes = [len(store.records) for store in photos.stores]
    return np.repeat(np.arange(len(sizes)), sizes)
