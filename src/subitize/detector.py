"""A photo in, a `Result` out."""

import copy
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal, Self, overload

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subitize import closer
from subitize.cpus import usable_cpus
from subitize.errors import PhotoError
from subitize.grids import Bools
from subitize.model import QUALITIES, SHIPPED, SIDES, Quality
from subitize.options import check_count
from subitize.photo import Box, Photo, Source
from subitize.pipeline import in_order
from subitize.result import Result
from subitize.runtime import Network, Outputs, take_network


class Detector:
    """A loaded model. Make one and share it: it is safe to call from any number of threads.

    `threads` defaults to the cores that the process may use, and `model` to the shipped weights;
    any file made by `subitize export` will do.
    """

    def __init__(
        self,
        quality: Quality = "balanced",
        threads: int | None = None,
        device: str = "cpu",
        model: str | os.PathLike[str] | None = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        self.quality, self.device = _checked(quality), device
        self.threads = threads or usable_cpus()
        self._together = take_network(Path(model or SHIPPED), self.threads, device)
        alone = self.threads > 1 and device == "cpu"
        self._apart = Network(Path(model or SHIPPED), 1, device) if alone else self._together
        self._latest: Photo | None = None

    @property
    def model_id(self) -> str:
        """Names the exact weights, as stored results do."""
        return self._together.identity

    @property
    def outputs(self) -> frozenset[str]:
        """Which of "count", "mask", "gaze" and "boxes" the model gives. The shipped one: all."""
        return frozenset(self._together.outputs)

    def with_quality(self, quality: Quality) -> Self:
        """A detector of another quality that shares this one's loaded model."""
        other = copy.copy(self)
        other.quality, other._latest = _checked(quality), None
        return other

    def for_many(self) -> Self:
        """A detector that gives each call one core, for many threads to call at once.

        One photo is quickest on all cores together, and many photos on one core each.
        """
        other = self.with_quality(self.quality)
        other._together = self._apart
        return other

    def detect(
        self, photo: Source | Photo, *, count: int | None = None, at_least_one: bool = False
    ) -> Result:
        """Look at one photo.

        With a `count` from 1 to 4, report that many of the most prominent things, whatever the
        model would count. With `at_least_one`, report the best candidate instead of 0.
        """
        result = self._look(photo, self._together, check_count(count), at_least_one)
        return result if isinstance(photo, Photo) else self._remember(result)

    @overload
    def detect_many(
        self,
        photos: Iterable[Source],
        *,
        count: int | None = None,
        errors: Literal["raise"] = "raise",
    ) -> Iterator[Result]: ...
    @overload
    def detect_many(
        self, photos: Iterable[Source], *, count: int | None = None, errors: Literal["yield"]
    ) -> Iterator[Result | PhotoError]: ...
    def detect_many(
        self,
        photos: Iterable[Source],
        *,
        count: int | None = None,
        errors: Literal["raise", "yield"] = "raise",
    ) -> Iterator[Result | PhotoError]:
        """Results in order, computed a few photos ahead on all threads.

        With `errors="yield"`, an unreadable photo gives its `PhotoError` and the rest go on.
        """
        if isinstance(photos, str | bytes | os.PathLike):
            raise TypeError("detect_many takes an iterable of photos; for one photo, use detect")
        if errors not in ("raise", "yield"):
            raise ValueError(f"errors must be 'raise' or 'yield', not {errors!r}")
        return self._detect_many(photos, check_count(count), errors == "raise")

    def _detect_many(
        self, photos: Iterable[Source], count: int | None, raising: bool
    ) -> Iterator[Result | PhotoError]:
        def take(source: Source) -> Photo | PhotoError:
            """On the caller's thread, before its iterator closes the file or reuses the array."""
            try:
                return Photo(source)
            except PhotoError as error:
                return error

        def look(photo: Photo | PhotoError) -> Result | PhotoError:
            try:
                return self._look(photo, self._apart, count) if isinstance(photo, Photo) else photo
            except PhotoError as error:
                return error

        for answer in in_order(look, map(take, photos), self.threads):
            if isinstance(answer, PhotoError) and raising:
                raise answer
            yield self._remember(answer) if isinstance(answer, Result) else answer

    def _look(
        self,
        source: Source | Photo,
        network: Network,
        count: int | None,
        at_least_one: bool = False,
    ) -> Result:
        network.start_loading()
        photo = source if isinstance(source, Photo) else Photo(source)
        photo.keep(SIDES[self.quality])
        square, visible = squashed(photo, network.side(self.quality))
        outputs = network.run(square, count)
        if at_least_one and not count and network.steerable and _counts_nothing(outputs):
            assert outputs.count is not None
            outputs = network.run(square, 1 + int(outputs.count[1:].argmax()))
        found = count or at_least_one or not _counts_nothing(outputs)
        # Only a network that takes several sizes has learned to see things at several scales.
        if found and self.quality == "best" and (side := network.side("balanced")) < len(square):
            outputs = _look_closer(photo, outputs, network, side, count)
        return Result.from_outputs(photo, outputs, visible, count, at_least_one)

    def _remember(self, result: Result) -> Result:
        """Only the latest result keeps decoded pixels, so a list of results stays small."""
        previous, self._latest = self._latest, result._photo
        if previous is not None:
            previous.release()
        return result


def _checked(quality: Quality) -> Quality:
    if quality not in QUALITIES:
        raise ValueError(f"quality must be one of {', '.join(QUALITIES)}, not {quality!r}")
    return quality


def _counts_nothing(outputs: Outputs) -> bool:
    return outputs.count is not None and outputs.count.argmax() == 0


def _look_closer(
    photo: Photo, first: Outputs, network: Network, side: int, count: int | None
) -> Outputs:
    assert first.mask is not None
    looks, windows = {}, closer.windows(first.mask, photo.size)
    for box in windows:
        seen = network.run(squashed(photo, side, box)[0], count if len(windows) == 1 else None)
        if seen.mask is not None and not _counts_nothing(seen):
            looks[box] = seen.mask
    return replace(first, mask=closer.join(first.mask, photo.size, looks)) if looks else first


def squashed(photo: Photo, side: int, box: Box | None = None) -> tuple[NDArray[np.uint8], Bools]:
    """The photo or a box in it as a network sees it, and where that is not fully transparent."""
    square = np.asarray(photo.resized((side, side), box, Image.Resampling.BILINEAR))
    if photo.has_alpha:
        return _on_backdrop(square), square[..., 3] > 0
    return square, np.ones((side, side), bool)


def _on_backdrop(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Lay the photo on white, or on dark grey if it is so pale that it would vanish."""
    colour, alpha = rgba[..., :3].astype(np.float32), rgba[..., 3:] / np.float32(255)
    pale = (alpha[..., 0] * (colour.min(2) > 215)).sum() > 0.5 * alpha.sum()
    return (colour * alpha + (64 if pale else 255) * (1 - alpha) + 0.5).astype(np.uint8)


def detect(
    photo: Source,
    quality: Quality = "balanced",
    *,
    count: int | None = None,
    at_least_one: bool = False,
) -> Result:
    """Look at one photo: a path, bytes, a file object, a PIL image or an RGB array.

    The model is loaded once and kept. Raises `PhotoError` if the photo cannot be read.
    """
    return _shared_detector(quality).detect(photo, count=count, at_least_one=at_least_one)


@cache
def _shared_detector(quality: Quality) -> Detector:
    return (
        Detector() if quality == "balanced" else _shared_detector("balanced").with_quality(quality)
    )
