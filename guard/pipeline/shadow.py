"""Delivery that changes nothing. `off` only counts; `shadow` then plays the exchange again, to nobody."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from starlette.datastructures import Headers

from guard.core.decision import Decision, Reason
from guard.core.errors import ClientGone, ExchangeError, Overloaded
from guard.core.ports import Caller, Upstream, UpstreamReply
from guard.core.record import Record
from guard.core.settings import Settings
from guard.pipeline.assess import Assessor
from guard.pipeline.exchange import Exchange
from guard.pipeline.ledger import Ledger
from guard.pipeline.reading import Request, read_body
from guard.pipeline.responder import Responder
from guard.pipeline.stopping import noticing_shutdown
from guard.wire.bodies import dump
from guard.wire.dialect import Dialect


class Recording:
    """Both ends of an exchange that is over: an upstream that repeats its reply, and a deaf caller."""

    def __init__(self, upstream: Upstream, room: int) -> None:
        self.route, self.aside, self.retrieve = upstream.route, upstream.aside, upstream.retrieve
        self.result: UpstreamReply | ExchangeError = ClientGone("The client left before the reply began.")
        self._chunks, self._room = bytearray(), room

    def keep(self, chunk: bytes) -> None:
        if len(self._chunks) <= self._room:
            self._chunks += chunk

    @asynccontextmanager
    async def call(self, body: bytes | None = None, *, read: bool) -> AsyncIterator[UpstreamReply]:
        if isinstance(self.result, ExchangeError):
            raise self.result
        yield replace(self.result, body=self._body())

    async def _body(self) -> AsyncIterator[bytes]:
        yield bytes(self._chunks)

    async def start(self, status: int, headers: Headers) -> None: ...

    async def write(self, data: bytes, *, last: bool = False) -> None: ...


async def relay(
    assessor: Assessor,
    dialect: Dialect,
    upstream: Upstream,
    caller: Caller,
    ledger: Ledger,
    record: Record,
    request: Request,
    busy: Overloaded | None,
) -> None:
    """With `mode: off` it uses no model and no database: either may be the incident.

    `busy` says that there is no room for the checks. The request itself is never refused.
    """
    settings, out = assessor.settings, Responder(caller, record, assessor.metrics)
    off, recording = settings.mode == "off", Recording(upstream, settings.limits.reply_bytes)
    # A shadowed request is counted when it has been played again, or as overloaded if it never is.
    record.decision, out.counted = Decision(Reason.DISABLED if off else Reason.OVERLOADED), not off
    try:
        with noticing_shutdown():
            given = dialect.may_hold_guard_object(request.body)
            body = await asyncio.to_thread(_without_guard, request, settings) if given else None
            async with upstream.call(body, read=not off) as response:
                recording.result = response
                await out.relay(response, decided=off, tap=None if off else recording.keep)
    except ExchangeError as error:
        recording.result = error
        if out.started:
            raise
        record.decision = Decision(error.reason)
        await out.fail(error, dialect)
    finally:
        out.count()
        if not off:
            request = replace(request, refusal=busy) if busy and not record.audited else request
            # SDKs hang up on the last event, so a reply whose caller left may still be whole.
            ledger.later(Exchange(assessor, dialect, recording, recording, ledger, record).run(request))


def _without_guard(request: Request, settings: Settings) -> bytes | None:
    """The `guard` object is addressed to the guard, and an API would refuse it."""
    with suppress(ExchangeError):
        if "guard" in (body := read_body(request, settings)):
            del body["guard"]
            return dump(body)
    return None
