"""An ASGI app that sends each request to the upstream, and streams both bodies."""

import asyncio
import errno
from collections.abc import AsyncIterator, Sequence
from functools import cached_property, lru_cache
from urllib.parse import quote

import aiohttp
import httpx
import structlog
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import Receive, Scope, Send
from yarl import URL

from guard.core.errors import (
    BadRequest,
    ExchangeError,
    Overloaded,
    UpstreamDown,
    UpstreamError,
    UpstreamTimeout,
)
from guard.proxy.websocket import relay_websocket
from guard.wire.headers import HOP_BY_HOP, NARROWING, copied

log = structlog.get_logger()

# The scope's key for the full URL that the middleware chose.
TARGET = "guard.target"

_NETWORK = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
# This process has run out of sockets or memory, which is no fault of the upstream's.
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
_CONNECT_SECONDS = 10
# Sign-in cookies outgrow aiohttp's default of 8 KB.
_HEADER_BYTES = 256 * 2**10
_RETRIEVAL_SECONDS = 60
_RETRIEVAL_BYTES = 32 * 2**20


@lru_cache(maxsize=64)
def target(base_url: str, path: str, query: bytes) -> httpx.URL:
    """Only the path and query come from the request, so that none can choose the host."""
    base = httpx.URL(base_url)
    query = b"&".join(filter(None, (base.query, query)))
    raw = path.encode("latin-1") + (b"?" + query if query else b"")
    return base.copy_with(raw_path=quote(raw, safe="%/?:@!$&'()*+,;=[]~").encode() or b"/")


class Forwarder:
    def __init__(self) -> None:
        self._tls = httpx.create_ssl_context()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        """Made on the event loop. httpx costs more a request, and its pool slows as it grows."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, ssl=self._tls),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS),
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
            auto_decompress=False,
            max_line_size=_HEADER_BYTES,
            max_field_size=_HEADER_BYTES,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket" and TARGET in scope:
            return await relay_websocket(str(scope[TARGET]), _outgoing(scope), scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        if TARGET not in scope:
            raise BadRequest("No profile matches this path or model, and upstream.url is not set.")
        url: httpx.URL = scope[TARGET]
        first = await receive()
        if first["type"] != "http.request":
            return None
        body = _upload(first["body"], receive) if first.get("more_body") else first.get("body", b"")
        try:
            async with await self._send(scope["method"], url, _outgoing(scope), body) as response:
                if response.status < 200:
                    raise UpstreamError(f"The upstream replied with status {response.status}.")
                headers = [_relocated(pair, url) for pair in _end_to_end(response.raw_headers).raw]
                await send({"type": "http.response.start", "status": response.status, "headers": headers})
                while (chunk := await response.content.readany()) and not response.content.at_eof():
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
        except _NETWORK as error:
            raise _explained(error, url) from None
        return await send({"type": "http.response.body", "body": chunk})

    async def retrieve(self, url: str, scope: Scope, body: bytes) -> bytes:
        """The copy keeps the caller's headers, because an app retrieves by who is asking."""
        headers = copied(_outgoing(scope).raw, {"accept", *NARROWING})
        data = bytearray()
        try:
            async with (
                asyncio.timeout(_RETRIEVAL_SECONDS),
                await self._send("POST", httpx.URL(url), headers, body) as response,
            ):
                async for chunk in response.content.iter_any():
                    data += chunk
                    if len(data) > _RETRIEVAL_BYTES:
                        raise UpstreamError("The reply of app.retrieval_url is too large.")
        except _NETWORK as error:
            raise _explained(error, httpx.URL(url)) from None
        if not 200 <= response.status < 300:
            raise UpstreamError(f"app.retrieval_url replied with status {response.status}.")
        return bytes(data)

    async def close(self) -> None:
        if session := vars(self).pop("_session", None):
            await session.close()

    async def _send(
        self, method: str, url: httpx.URL, headers: Headers, body: bytes | AsyncIterator[bytes]
    ) -> aiohttp.ClientResponse:
        fields = [(name.decode("latin-1"), _text(value)) for name, value in headers.raw]
        return await self._session.request(
            method, URL(str(url), encoded=True), headers=fields, data=body or None, allow_redirects=False
        )


def _text(value: bytes) -> str:
    """aiohttp writes headers as UTF-8."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


async def _upload(first: bytes, receive: Receive) -> AsyncIterator[bytes]:
    yield first
    while True:
        message = await receive()
        if message["type"] != "http.request":
            # Ending quietly would hand the upstream half an upload as a whole one.
            raise ConnectionResetError
        yield message.get("body", b"")
        if not message.get("more_body"):
            return


def _end_to_end(raw: Sequence[tuple[bytes, bytes]]) -> MutableHeaders:
    named = ",".join(copied(raw).getlist("connection")).lower().split(",")
    return copied(raw, HOP_BY_HOP.union(map(str.strip, named)))


def _outgoing(scope: Scope) -> Headers:
    given, headers = Headers(scope=scope), _end_to_end(scope["headers"])
    chain = (*given.getlist("x-forwarded-for"), (scope.get("client") or [""])[0])
    forwarded = {
        "x-forwarded-for": ", ".join(filter(None, chain)),
        "x-forwarded-proto": given.get("x-forwarded-proto") or scope["scheme"],
        "x-forwarded-host": given.get("x-forwarded-host") or given.get("host"),
    }
    headers.update({name: value for name, value in forwarded.items() if value})
    return headers


def _relocated(pair: tuple[bytes, bytes], url: httpx.URL) -> tuple[bytes, bytes]:
    """A redirect to the upstream's own address would lead the client round the guard."""
    name, value = pair
    if name == b"location" and value.startswith(origin := b"%s://%s/" % (url.raw_scheme, url.netloc)):
        return name, b"/" + value[len(origin) :].lstrip(b"/\\")
    return name, value


def _explained(error: Exception, url: httpx.URL) -> ExchangeError:
    if isinstance(error, OSError) and error.errno in _EXHAUSTED:
        return Overloaded("The guard cannot open another connection. Try again.")
    # The error's own text may repeat the URL, and a URL may hold a key.
    log.warning("the upstream failed", host=url.host, port=url.port, cause=type(error).__name__)
    if isinstance(error, TimeoutError):
        return UpstreamTimeout("The upstream did not reply in time.")
    return UpstreamDown("The guard could not reach its upstream, or lost the connection. Check upstream.url.")
