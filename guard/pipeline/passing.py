"""Requests that go through unchecked."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import structlog

from guard.core.decision import Decision, Reason
from guard.core.errors import UnreadableReply
from guard.core.ports import Upstream
from guard.core.record import Record
from guard.pipeline.asking import asking
from guard.pipeline.assess import Assessor
from guard.pipeline.reading import ReplyReader
from guard.pipeline.responder import Responder
from guard.wire.dialect import Call, Dialect
from guard.wire.frames import Framing

log = structlog.get_logger()

HINT = (
    "Run `guard explain` on its body. Then run `guard learn` to find your template, or send the passages "
    "in a `guard` object."
)


@cache
def hint_once(profile: str) -> None:
    log.warning(f"A request passed unchecked, because no passages were found in it. {HINT}", profile=profile)


async def pass_on(
    assessor: Assessor, upstream: Upstream, call: Call, dialect: Dialect, record: Record, out: Responder
) -> None:
    """Relays the reply as it came. An agent has no passages until it has searched, so that call is noted."""
    record.decision, reader = Decision(call.passes), None
    first_step = call.passes is Reason.UNRECOGNISED and call.offers_tools
    async with asking(assessor, upstream, call, out, read=first_step) as response:
        record.upstream_status = response.status
        if first_step and response.status < 300:
            with suppress(UnreadableReply):
                reader = ReplyReader(response.headers, call, dialect, assessor.settings)
        if not reader:
            return await out.relay(response)
        reply, held = reader.reply, list[bytes]()
        streamed = reply.framing is not Framing.JSON

        async def body(reading: bool) -> AsyncIterator[bytes]:
            for chunk in held:
                yield chunk
            async for chunk in response.body:
                try:
                    if reading and not reply.calls_tool:
                        await assessor.lanes.read(len(chunk) // 8, partial(reader.feed, chunk))
                except UnreadableReply:
                    reading = False
                record.decision = Decision(Reason.TOOL_CALL if reply.calls_tool else call.passes)
                yield chunk
            out.count()

        if not streamed:
            with suppress(UnreadableReply):
                async for chunk in response.body:
                    held.append(chunk)
                    reader.feed(chunk)
                await assessor.lanes.read(reader.size // 32, reply.close)
                record.decision = Decision(Reason.TOOL_CALL if reply.calls_tool else call.passes)
        return await out.relay(replace(response, body=body(streamed)), decided=not streamed)
