"""Bounded pools for the work that must stay off the event loop. Each knows how long its queue is, in time."""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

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
# The same for a step that nobody waits for, while requests are queueing.
_BACKGROUND_YIELD_SECONDS = 0.25
# For this long after a request was refused, the guard counts as overloaded, though its queues be empty.
_PRESSED_SECONDS = 1
# A job lets shorter ones overtake it for a second for each so many characters, up to a limit.
_OVERTAKEN_CHARS, _OVERTAKEN_SECONDS = 20_000, 10
# Work that goes on for this long after it was given up will never reach a checkpoint.
STUCK_SECONDS = 60

# For each job of the present request on the lanes that all requests share, the seconds that it had a core.
bill: ContextVar[list[float] | None] = ContextVar("bill", default=None)


class _Abandoned(Exception):
    pass


@dataclass(slots=True, eq=False)
class _Job:
    work: Callable[[], Any]
    size: int
    since: float
    due: float
    bill: list[float] | None
    result: Future[Any] = field(default_factory=Future)
    abandoned: float = math.inf


class Mean:
    """Of the last few dozen values."""

    def __init__(self) -> None:
        self.value, self._count = 0.0, 0

    def add(self, value: float) -> None:
        self._count = min(self._count + 1, 32)
        self.value += (value - self.value) / self._count


class Cores:
    """What some lanes share. A job's CPU time would miss a neighbour's load, a quota and the GIL."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.lanes: list[Lane] = []

    def share(self) -> float:
        """How much of a core each running job has."""
        return self.count / max(sum(len(lane.running) for lane in self.lanes), self.count)


class Lane:
    def __init__(
        self,
        name: str,
        threads: int,
        capacity: int,
        yields_to: Sequence["Lane"] = (),
        *,
        cores: Cores | None = None,
        patience: float = _YIELD_SECONDS,
    ) -> None:
        """`patience` is how long a step stands aside while those that it yields to have a queue."""
        self._pool = ThreadPoolExecutor(threads, name)
        self._threads, self._capacity = threads, capacity
        self._yields_to, self._cores, self._patience = yields_to, cores, patience
        if cores:
            cores.lanes.append(self)
        self._queued: list[_Job] = []
        self.running: set[_Job] = set()
        self._places = 0
        self._pressed_until = 0.0
        self._seconds = Mean()
        self._lock = threading.Lock()

    @property
    def load(self) -> int:
        return len(self._queued) + len(self.running) + self._places

    @property
    def is_crowded(self) -> bool:
        return self.load >= self._capacity * 0.75 or time.monotonic() < self._pressed_until

    def press(self) -> None:
        """Says that requests are being refused, so that this lane's work gives way to those that are not."""
        self._pressed_until = time.monotonic() + _PRESSED_SECONDS

    @property
    def is_stuck(self) -> bool:
        with self._lock:
            since = time.monotonic() - STUCK_SECONDS
            return sum(job.abandoned < since for job in self.running) >= self._threads

    def wait(self, size: float = math.inf) -> float:
        """The seconds that a job of this size would queue. It overtakes far longer jobs."""
        if not self._queued:
            return 0
        with self._lock:
            ahead = [job for job in self._queued if job.size <= 2 * size]
        waited = time.monotonic() - ahead[0].since if ahead else 0
        # The oldest job's wait alone would tell of a burst only when it is too late.
        return max(waited, len(ahead) * self._seconds.value / self._threads)

    async def run(self, work: Callable[[], T], size: int = 0) -> T:
        """Raises Overloaded when the lane is full. Cancelled work stops at its next checkpoint."""
        now = time.monotonic()
        due = now + min(size / _OVERTAKEN_CHARS, _OVERTAKEN_SECONDS)
        job = _Job(work, size, now, due, bill.get())
        with self._lock:
            self._make_room(size)
            self._queued.append(job)
        try:
            self._pool.submit(self._run_next)
            result: T = await asyncio.wrap_future(job.result)
            return result
        finally:
            with self._lock:
                job.abandoned = time.monotonic()
                if job in self._queued:
                    self._queued.remove(job)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Takes a place in the lane, for work that needs none of its threads."""
        with self._lock:
            self._make_room(0)
            self._places += 1
        try:
            yield
        finally:
            with self._lock:
                self._places -= 1

    def _make_room(self, size: int) -> None:
        """One client's very long texts cannot keep out the rest: the longest gives up its place."""
        if self.load < self._capacity:
            return
        full = Overloaded("The guard has too many checks waiting. Try again.", limit="scoring_queue")
        longest = max(self._queued, key=lambda job: job.size, default=None)
        if not longest or longest.size <= max(2 * size, BULK_CHARS):
            raise full
        self._queued.remove(longest)
        if longest.result.set_running_or_notify_cancel():
            longest.result.set_exception(full)

    def _run_next(self) -> None:
        with self._lock:
            if not self._queued:
                return
            self._queued.remove(job := min(self._queued, key=lambda job: job.due))
            if not job.result.set_running_or_notify_cancel():
                return
            self.running.add(job)
        try:
            result = self._measured(job)
        except BaseException as error:  # A panic in a Rust library is no Exception, and its caller waits.
            job.result.set_exception(error)
        else:
            job.result.set_result(result)

    def _measured(self, job: _Job) -> Any:
        def checkpoint() -> None:
            since = time.monotonic()
            while self._stands_aside(time.monotonic() - since):
                time.sleep(0.005)
            if job.abandoned < math.inf:
                raise _Abandoned

        began, share = time.monotonic(), self._cores.share() if self._cores else 0
        try:
            pace.set(checkpoint)
            checkpoint()
            return job.work()
        finally:
            seconds = time.monotonic() - began
            if self._cores and job.bill is not None:
                job.bill.append(seconds * (share + self._cores.share()) / 2)
            with self._lock:
                self._seconds.add(seconds)
                self.running.discard(job)

    def _stands_aside(self, so_far: float) -> bool:
        if time.monotonic() < self._pressed_until:
            return so_far < self._patience
        if so_far < _YIELD_SECONDS:
            return any(lane.load for lane in self._yields_to)
        return so_far < self._patience and any(lane._queued for lane in self._yields_to)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            for job in self._queued:
                job.result.cancel()


class Lanes:
    def __init__(self, threads: int, capacity: int) -> None:
        self.threads = threads
        cores = Cores(threads)
        self.text = Lane("text", 2, capacity, cores=cores)
        self.reading = Lane("reading", threads, capacity, cores=cores)
        self._scoring = {check: Lane(check, threads, capacity, cores=cores) for check in Check}
        self._shared = live = (self.text, self.reading, *self._scoring.values())
        self.long_text = Lane("long-text", 1, capacity, yields_to=live)
        self.bulk = Lane("bulk", 1, max(capacity // 32, 1), yields_to=live)
        self.background = Lane(
            "background", 1, max(capacity // 4, 1), yields_to=live, patience=_BACKGROUND_YIELD_SECONDS
        )
        self.ahead = Lane("ahead", 1, capacity, yields_to=live)
        # The local checker remembers the evidence of about two answers. More streams would evict each other.
        self.warming = threading.BoundedSemaphore(2)
        self._local = (*live, self.ahead, self.long_text, self.bulk, self.background)
        # These threads only wait for another server.
        self.remote = Lane("remote", 32, capacity)
        # Places for the checks that wait for a judge. Those that nobody waits for cannot take the others'.
        self.judging = {live: Lane("judging", 1, capacity) for live in (True, False)}

    @property
    def is_stuck(self) -> bool:
        return any(lane.is_stuck for lane in self._local)

    def wait(self) -> float:
        """The seconds that an ordinary request would queue in all."""
        return sum(lane.wait() for lane in (*self._shared, self.remote))

    def long_wait(self, size: int) -> float:
        """The seconds that a request would queue in the lanes for long ones."""
        return self.long_text.wait(size) + self.bulk.wait(size) if size > BULK_CHARS else 0

    def reader(self, size: int) -> Lane:
        """For reading a message or a draft with a model, which every request waits for."""
        return self.reading if size <= BULK_CHARS else self.long_text

    def scorer(self, check: Check, size: int, live: bool) -> Lane:
        return self.background if not live else self.bulk if size > BULK_CHARS else self._scoring[check]

    async def read(self, size: int, work: Callable[[], T]) -> T:
        """Work on text that needs no model."""
        if size < INLINE_CHARS:
            return work()
        # Text is quick beside a model, so it is set apart only at several times the length.
        return await (self.text if size <= 4 * BULK_CHARS else self.long_text).run(work, size)

    def close(self) -> None:
        for lane in (*self._local, self.remote):
            lane.close()
