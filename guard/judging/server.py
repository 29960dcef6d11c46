"""The OpenAI-compatible server that the settings name under `judge`."""

import asyncio
import atexit
import os
import threading
from functools import cache, partial

import aiohttp
import httpx
from httpx_aiohttp import HttpxAiohttpClient

from guard.core import settings
from guard.core.errors import ModelError, UpstreamDown
from guard.core.ports import WholeReply
from guard.judging.llm import Endpoint
from guard.wire.bodies import read_whole
from guard.wire.chat import Chat
from guard.wire.headers import copied

_OPENAI = "https://api.openai.com/v1"
_OPENAI_HEADERS = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
_CONNECT_SECONDS = 10
_starting = threading.Lock()


def server_of(judge: settings.Judge) -> Endpoint:
    if not judge.model:
        raise ModelError("judge.model is not set. Name the model that should check the answers.")
    key = judge.api_key.get_secret_value() if judge.api_key else None
    headers = {"content-type": "application/json", "accept": "application/json", "accept-encoding": "gzip"}
    if not judge.base_url:
        # OpenAI's key goes to OpenAI alone.
        if not (key := key or os.environ.get("OPENAI_API_KEY")):
            raise ModelError("The judge has no key. Set GUARD_JUDGE__API_KEY, or judge.base_url.")
        headers |= {name: value for name, each in _OPENAI_HEADERS.items() if (value := os.environ.get(each))}
    if key := (key or "").strip():
        if not (key.isascii() and key.isprintable()):
            raise ModelError("The judge's key has a character that no key has. Check GUARD_JUDGE__API_KEY.")
        headers["authorization"] = f"Bearer {key}"
    base = httpx.URL(judge.base_url or _OPENAI)
    url = base.copy_with(path=f"{base.path.rstrip('/')}/chat/completions")
    return Endpoint(
        f'The judge "{judge.model}"',
        "judge.base_url, judge.model and judge.api_key",
        Chat(),
        {"model": judge.model},
        partial(_send, url, headers),
        address=str(url),
    )


async def _send(url: httpx.URL, headers: dict[str, str], body: bytes) -> WholeReply:
    with _starting:
        loop = _loop()
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_post(url, headers, body), loop))


async def _post(url: httpx.URL, headers: dict[str, str], body: bytes) -> WholeReply:
    try:
        async with _client().stream("POST", url, headers=headers, content=body) as reply:
            data = await read_whole(reply.aiter_raw(), reply.headers.get("content-encoding", ""))
    except (httpx.HTTPError, aiohttp.ClientError, OSError):
        # The error's own text may repeat the URL, and a URL may hold a key.
        raise UpstreamDown("The judge cannot be reached.") from None
    return WholeReply(reply.status_code, copied(reply.headers.raw), data)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Connections belong to one event loop. With this one, the proxy, the audit and a command share them."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="guard-judge", daemon=True).start()
    atexit.register(lambda: asyncio.run_coroutine_threadsafe(_close(), loop).result(_CONNECT_SECONDS))
    return loop


@cache
def _client() -> httpx.AsyncClient:
    return HttpxAiohttpClient(
        limits=httpx.Limits(max_connections=None, keepalive_expiry=4),
        timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        follow_redirects=True,
    )


async def _close() -> None:
    await _client().aclose()
