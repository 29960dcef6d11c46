"""One call to the upstream, read to its end."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from guard.core.errors import UpstreamTimeout
from guard.core.ports import Upstream, UpstreamReply
from guard.pipeline.assess import Assessor
from guard.pipeline.reading import ReplyReader
from guard.pipeline.release import Release
from guard.pipeline.responder import Responder
from guard.pipeline.warming import Warming
from guard.wire.bodies import dump
from guard.wire.dialect import Call


@asynccontextmanager
async def asking(
    assessor: Assessor, upstream: Upstream, call: Call, out: Responder, *, read: bool = True
) -> AsyncIterator[UpstreamReply]:
    """The block runs under the upstream's deadline, and its time is not the guard's."""
    body = await assessor.lanes.read(call.turn.size, partial(dump, call.body)) if call.changed else None
    limit, started = assessor.settings.limits.upstream_seconds, time.perf_counter()
    try:
        async with asyncio.timeout(limit), upstream.call(body, read=read) as response:
            yield response
    except TimeoutError:
        raise UpstreamTimeout(f"The upstream took over {limit:g} s.", limit="upstream_seconds") from None
    finally:
        out.upstream_seconds += time.perf_counter() - started


async def receive(
    assessor: Assessor,
    response: UpstreamReply,
    reader: ReplyReader,
    watcher: Release | Warming | None,
    out: Responder,
) -> None:
    if not watcher:
        response.gather()
    async for chunk in response.body:
        await assessor.lanes.read(len(chunk) // 8, partial(reader.feed, chunk))
        if watcher and (checked := await watcher.advance(reader.reply)):
            await out.write(checked)
    await assessor.lanes.read(reader.size // 32, reader.reply.close)
