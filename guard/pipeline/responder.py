"""Writes one reply to the caller: its headers, its keep-alives, and its count before its last byte."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from starlette.datastructures import Headers, MutableHeaders

from guard.core.errors import ClientGone, ExchangeError, Overloaded, Stopping, UpstreamDown
from guard.core.ports import Caller, UpstreamReply
from guard.core.record import Record
from guard.telemetry.metrics import Metrics
from guard.wire.bodies import dump
from guard.wire.dialect import Dialect
from guard.wire.frames import Framing
from guard.wire.headers import ABOUT_THE_BODY, OURS, copied


class Responder:
    def __init__(self, caller: Caller, record: Record, metrics: Metrics) -> None:
        self.started = self.counted = False
        # The upstream's, once it has replied.
        self.status = 200
        self.headers = Headers()
        self.framing = Framing.JSON
        # Seconds that were the upstream's, not the guard's.
        self.upstream_seconds = 0.0
        self._caller, self._record, self._metrics = caller, record, metrics
        self._began = time.perf_counter()
        self._turn = asyncio.Lock()

    def count(self) -> None:
        if not self.counted:
            self.counted = True
            self._metrics.count(self._record)

    async def relay(
        self, reply: UpstreamReply, *, decided: bool = True, tap: Callable[[bytes], None] | None = None
    ) -> None:
        """Pass a reply on as it comes."""
        if decided:
            self.count()
        await self._start(reply.status, reply.headers, decided)
        async for chunk in reply.body:
            await self._caller.write(chunk)
            if tap:
                tap(chunk)
        await self._caller.write(b"", last=True)

    async def write(self, data: bytes) -> None:
        """A part of a stream, before the decision."""
        async with self._turn:
            if not self.started:
                await self._start(self.status, self._fresh({"x-accel-buffering": "no"}), decided=False)
            await self._caller.write(data)

    async def finish(self, framing: Framing, data: bytes) -> None:
        async with self._turn:
            self.count()
            if self._record.mode == "enforce":
                self._metrics.added(time.perf_counter() - self._began - self.upstream_seconds)
            if not self.started:
                self.framing = framing
                length = {"content-length": str(len(data))} if framing is Framing.JSON else {}
                await self._start(self.status, self._fresh(length), decided=True)
            await self._caller.write(data, last=True)

    async def fail(self, error: ExchangeError, dialect: Dialect) -> None:
        if self.framing is not Framing.JSON and self.status < 300 and (self.started or error.status == 502):
            # The upstream's stream had begun, and a stream that merely stops looks like success.
            return await self.finish(self.framing, dialect.stream_error(error).encode(self.framing))
        self.status, self.headers = error.status, (headers := self.headers.mutablecopy())
        if not isinstance(error, UpstreamDown | Stopping):
            # The SDKs retry a 5xx twice, which would triple the load that caused it.
            headers["x-should-retry"] = "false"
        if isinstance(error, Overloaded):
            headers["retry-after"] = "1"
        return await self.finish(Framing.JSON, dump(dialect.error(error)))

    @contextmanager
    def kept_alive(self, seconds: float) -> Iterator[None]:
        async def comment() -> None:
            with suppress(ClientGone):
                while True:
                    await asyncio.sleep(seconds)
                    await self.write(b": keep-alive\n\n")

        task = asyncio.create_task(comment()) if self.framing is Framing.SSE else None
        try:
            yield
        finally:
            if task:
                task.cancel()

    def _fresh(self, added: dict[str, str]) -> MutableHeaders:
        headers = copied(self.headers.raw, ABOUT_THE_BODY)
        headers.update(added)
        kind = headers.get("content-type")
        if not kind or "html" in kind or Framing.of(kind, streamed=False) is not self.framing:
            headers["content-type"] = self.framing.value
        return headers

    async def _start(self, status: int, headers: Headers, decided: bool) -> None:
        self.started = True
        decision, headers = self._record.decision, copied(headers.raw, OURS)
        headers["x-guard-id"] = self._record.id
        if decided:
            headers["x-guard-decision"] = decision.outcome
        if decided and decision.reason:
            headers["x-guard-reason"] = decision.reason
        if decided and decision.mended:
            headers["x-guard-mended"] = decision.mended
        await self._caller.start(status, headers)
