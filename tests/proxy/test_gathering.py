import asyncio

import pytest

from guard.proxy.asgi import AsgiUpstream

EVENTS = [b"data: %0190d\n\n" % number for number in range(50)]


async def stream(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    for event in EVENTS:
        await asyncio.sleep(0)
        await send({"type": "http.response.body", "body": event, "more_body": True})
    await send({"type": "http.response.body"})


@pytest.mark.parametrize(("gathers", "count"), [(False, 50), (True, 3)])
def test_a_held_stream_is_handed_over_whole_in_few_parts(gathers, count):
    async def read():
        upstream = AsgiUpstream(stream, {"path": "/", "headers": []}, b"", None, None)
        async with upstream.call(read=True) as reply:
            if gathers:
                reply.gather()
            return [part async for part in reply.body]

    parts = asyncio.run(read())
    assert (len(parts), b"".join(parts)) == (count, b"".join(EVENTS))
