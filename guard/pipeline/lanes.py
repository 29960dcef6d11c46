"""Bounded pools for the work that must stay off the event loop."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from guard.core.errors import Overloaded
from guard.core.findings import Check
from guard.core.pacing import pace

T = TypeVar("T")

# Past this many characters a request is scored apart, so that ordinary ones never queue behind it.
BULK_CHARS = 24_000
# Below this, handing text to a thread costs more than reading it.
INLINE_CHARS = 12_000
# The longest that one step stands aside, so that steady traffic cannot starve it.
_YIELD_SECONDS = 0.05


class _Abandoned(Exception):
    pass


class Lane:
    def __init__(self, name: str, threads: int, capacity: int, yields_to: Sequence["Lane"] = ()) -> None:
        self._pool = ThreadPoolExecutor(threads, name)
        self._capacity, self._yields_to = capacity, yields_to
        self._jobs: set[object] = set()

    @property
    def load(self) -> int:
        return len(self._jobs)

    @property
    def is_crowded(self) -> bool:
        return self.load >= self._capacity * 0.75

    async def run(self, work: Callable[[], T]) -> T:
        """Raises Overloaded at once when the lane is full. Cancelled work stops at its next checkpoint."""
        self._admit()
        abandoned = threading.Event()

        def checkpoint() -> None:
            until = time.monotonic() + _YIELD_SECONDS
            while any(lane.load for lane in self._yields_to) and time.monotonic() < until:
                time.sleep(0.002)
            if abandoned.is_set():
                raise _Abandoned

        def paced() -> T:
            pace.set(checkpoint)
            checkpoint()
            return work()

        job = self._pool.submit(paced)
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        try:
            return await asyncio.wrap_future(job)
        finally:
            abandoned.set()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Takes a place in the lane, for work that needs none of its threads."""
        self._admit()
        self._jobs.add(job := object())
        try:
            yield
        finally:
            self._jobs.discard(job)

    def _admit(self) -> None:
        if self.load >= self._capacity:
            raise Overloaded("The guard has too many checks waiting. Try again.", limit="scoring_queue")

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


class Lanes:
    def __init__(self, threads: int, capacity: int) -> None:
        self.text = Lane("text", 2, capacity)
        self.reading = Lane("reading", threads, capacity)
        self._live = {check: Lane(check, threads, capacity) for check in Check}
        live = (self.reading, *self._live.values())
        self.bulk = Lane("bulk", 1, max(capacity // 32, 1), yields_to=live)
        self.background = Lane("background", 1, max(capacity // 4, 1), yields_to=live)
        # These threads only wait for another server.
        self.remote = Lane("remote", 32, capacity)
        # Places for the checks that wait for a judge. Those that nobody waits for cannot take the others'.
        self.judging = {live: Lane("judging", 1, capacity) for live in (True, False)}

    def reader(self, size: int) -> Lane:
        """For reading a message or a draft, which every request waits for."""
        return self.reading if size < BULK_CHARS else self.text

    def scorer(self, check: Check, size: int, live: bool) -> Lane:
        return self.background if not live else self.bulk if size > BULK_CHARS else self._live[check]

    async def read(self, size: int, work: Callable[[], T]) -> T:
        """Work on text that needs no model."""
        return work() if size < INLINE_CHARS else await self.text.run(work)

    def close(self) -> None:
        for lane in (self.text, self.reading, *self._live.values(), self.bulk, self.background, self.remote):
            lane.close()
