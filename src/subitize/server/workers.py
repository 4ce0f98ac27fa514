"""The threads that do the work, away from the event loop and within a budget of pixels."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from subitize.detector import Detector
from subitize.model import Quality
from subitize.photo import MAX_PIXELS, TOO_LARGE

Answer = TypeVar("Answer")


class PixelBudget:
    """Lets work start, in order of arrival, only while the pixels in flight stay under a cap."""

    def __init__(self, pixels: int = MAX_PIXELS) -> None:
        self._total = self._free = pixels
        self._turn, self._freed = threading.Lock(), threading.Condition()

    @contextmanager
    def spend(self, pixels: int) -> Iterator[None]:
        if pixels > self._total:
            raise ValueError(f"the photos sent and asked for are together {TOO_LARGE}")
        with self._turn, self._freed:
            self._freed.wait_for(lambda: self._free >= pixels)
            self._free -= pixels
        try:
            yield
        finally:
            with self._freed:
                self._free += pixels
                self._freed.notify()


class Workers:
    def __init__(
        self, threads: int | None = None, device: str = "cpu", model: str | None = None
    ) -> None:
        self._together = Detector(threads=threads, device=device, model=model)
        self._apart = self._together.for_many()
        (self.model_id,) = {self._together.model_id, self._apart.model_id}  # loads both, now
        self._pool = ThreadPoolExecutor(self._together.threads, "subitize")
        self._waiting = 0
        self.budget = PixelBudget()

    async def run(self, quality: Quality, work: Callable[[Detector], Answer]) -> Answer:
        def start() -> Answer:
            """A lone request gets every core; under load, each gets one."""
            detector = self._together if self._waiting == 1 else self._apart
            return work(detector.with_quality(quality))

        self._waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, start)
        finally:
            self._waiting -= 1
