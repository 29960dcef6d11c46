"""Relays a WebSocket to the upstream. Its messages are not checked."""

import asyncio
from contextlib import suppress

import aiohttp
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

_MESSAGE_BYTES = 16 * 2**20


async def relay_websocket(url: str, headers: Headers, scope: Scope, receive: Receive, send: Send) -> None:
    await receive()
    # The client library makes a handshake of its own.
    kept = [(name, value) for name, value in headers.items() if not name.startswith("sec-websocket")]
    code = None
    with suppress(aiohttp.ClientError, OSError):
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(
                url, headers=kept, protocols=scope.get("subprotocols", ()), max_msg_size=_MESSAGE_BYTES
            ) as upstream,
        ):
            await send({"type": "websocket.accept", "subprotocol": upstream.protocol})
            uploading = asyncio.create_task(_upload(receive, upstream))
            try:
                async for message in upstream:
                    if message.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                        kind = "text" if isinstance(message.data, str) else "bytes"
                        await send({"type": "websocket.send", kind: message.data})
            finally:
                uploading.cancel()
            code = upstream.close_code
    # 1005 and 1006 describe a close, and may not be sent. The client may have gone first.
    with suppress(OSError, RuntimeError):
        await send({"type": "websocket.close", "code": 1011 if code in (None, 0, 1005, 1006) else code})


async def _upload(receive: Receive, upstream: "aiohttp.ClientWebSocketResponse[bool]") -> None:
    with suppress(OSError):
        while (message := await receive())["type"] == "websocket.receive":
            text = message.get("text")
            await (upstream.send_bytes(message["bytes"]) if text is None else upstream.send_str(text))
    await upstream.close()
