"""Takes a request in, within the limits on waiting, number, size and time."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers
from starlette.types import Receive

from guard.core.errors import Overloaded, SlowClient, Stopping, TooLarge
from guard.core.settings import Limits
from guard.pipeline.assess import Assessor
from guard.pipeline.lanes import Lanes, bill
from guard.pipeline.reading import Request
from guard.pipeline.stopping import noticing_shutdown
from guard.proxy.shedding import BURST, Shedding

# So few are no overload, however slow the machine: refusing them would only fail a small batch job.
ALWAYS_ADMITTED = 8
# A request waits for about this many full turns of the event loop.
_TURNS = 3


class Admission:
    """One for each worker, whatever becomes of its settings."""

    def __init__(self, lanes: Lanes) -> None:
        self.in_flight = 0
        self._lanes, self._shedding = lanes, Shedding(lanes.threads)

    async def objection(self, headers: Headers, assessor: Assessor) -> Overloaded | None:
        """Why there is no room for this request, if there is none. It reads nothing of the body."""
        limits, lanes, arrived = assessor.settings.limits, self._lanes, time.monotonic()
        # The event loop's own queue can be measured only by standing in it.
        await asyncio.sleep(0)
        if self.in_flight >= limits.in_flight and assessor.settings.mode == "enforce":
            return Overloaded("The guard has too many requests under way. Try again.", limit="in_flight")
        now = time.monotonic()
        queued = lanes.reading.wait() if assessor.fails_open else lanes.wait()
        late = self._shedding.is_late(now, max(_TURNS * (now - arrived), queued), limits.wait_seconds)
        if late and self.in_flight >= ALWAYS_ADMITTED:
            lanes.background.press()
        if not late and not assessor.fails_open:
            late = lanes.long_wait(_declared(headers)) > BURST * limits.wait_seconds
        if late and self.in_flight >= ALWAYS_ADMITTED:
            return Overloaded("The guard is too busy to check this request. Try again.", limit="wait_seconds")
        return None

    @contextmanager
    def counting(self, assessor: Assessor) -> Iterator[None]:
        self.in_flight += 1
        # Checks that nobody waits for, or that are dropped when they queue, hold nobody up.
        owes = assessor.settings.mode == "enforce" and not assessor.fails_open
        if owes:
            self._shedding.admitted(time.monotonic(), self.in_flight)
        token = bill.set(spent := list[float]())
        try:
            yield
        finally:
            self.in_flight -= 1
            if owes:
                self._shedding.finished(sum(spent))
            bill.reset(token)


async def read_request(headers: Headers, receive: Receive, limits: Limits) -> Request | None:
    """None if the caller left. A refused request holds as much of its body as had been read."""
    size = limits.body_bytes + 1 if _declared(headers) > limits.body_bytes else 0
    chunks = []
    try:
        with noticing_shutdown():
            async with asyncio.timeout(limits.client_seconds):
                while size <= limits.body_bytes:
                    message = await receive()
                    if message["type"] != "http.request":
                        return None
                    chunks.append(message.get("body", b""))
                    size += len(chunks[-1])
                    if not message.get("more_body"):
                        return Request(headers, b"".join(chunks))
    except Stopping as stopping:
        return Request(headers, b"".join(chunks), stopping)
    except TimeoutError:
        slow = SlowClient("The request's body came too slowly.", limit="client_seconds")
        return Request(headers, b"".join(chunks), slow)
    large = TooLarge(f"The request is over {limits.body_bytes} bytes.", limit="body_bytes")
    return Request(headers, b"".join(chunks), large)


def _declared(headers: Headers) -> int:
    length = headers.get("content-length", "")
    return int(length) if length.isdecimal() else 0
