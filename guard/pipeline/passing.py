"""Requests that go through unchecked."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

import structlog

from guard.core.decision import Decision, Reason
from guard.core.errors import UnreadableReply
from guard.core.ports import UpstreamReply
from guard.core.record import Record
from guard.core.settings import Settings
from guard.pipeline.reading import ReplyReader
from guard.pipeline.responder import Responder
from guard.wire.dialect import Call, Dialect
from guard.wire.frames import Framing

log = structlog.get_logger()

HINT = (
    "Run `guard explain` on its body. Then declare your template under `prompts`, or send the passages in a "
    "`guard` object."
)


@cache
def hint_once(profile: str) -> None:
    log.warning(f"A request passed unchecked, because no passages were found in it. {HINT}", profile=profile)


def may_be_first_step(call: Call) -> bool:
    """An agent has no passages until it has called its search tool."""
    return call.passes is Reason.UNRECOGNISED and call.offers_tools


async def relay_first_step(
    response: UpstreamReply, call: Call, dialect: Dialect, settings: Settings, record: Record, out: Responder
) -> None:
    """Relays the reply as it came, and counts it as a tool call if it is one."""
    try:
        reader = ReplyReader(response.headers, call, dialect, settings)
    except UnreadableReply:
        return await out.relay(response)
    streamed = reader.reply.framing is not Framing.JSON

    def note() -> None:
        if reader.reply.calls_tool:
            record.decision = Decision(Reason.TOOL_CALL)

    async def body(held: list[bytes]) -> AsyncIterator[bytes]:
        reading = streamed
        for chunk in held:
            yield chunk
        async for chunk in response.body:
            if reading:
                reading = False
                with suppress(UnreadableReply):
                    reader.feed(chunk)
                    note()
                    reading = not reader.reply.calls_tool
            yield chunk
        out.count()

    held: list[bytes] = []
    if not streamed:
        with suppress(UnreadableReply):
            async for chunk in response.body:
                held.append(chunk)
                reader.feed(chunk)
            reader.reply.close()
            note()
    return await out.relay(replace(response, body=body(held)), decided=not streamed)
