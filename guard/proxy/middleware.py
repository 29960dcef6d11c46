"""The one ASGI middleware. It wraps the forwarder, or the user's own app."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Protocol
from urllib.parse import parse_qsl, quote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.core.errors import ExchangeError
from guard.pipeline.bot import Bot
from guard.pipeline.exchange import Exchange
from guard.pipeline.ledger import Ledger
from guard.pipeline.reading import Request
from guard.pipeline.shadow import Shadow
from guard.proxy.asgi import AsgiCaller, AsgiUpstream, Retrieve
from guard.proxy.forwarder import TARGET, Forwarder, target
from guard.proxy.routes import dialect_for, joined
from guard.wire.app import AppDialect
from guard.wire.bodies import dump, header
from guard.wire.dialect import Dialect, openai_error


class Bots(Protocol):
    def at(self, path: str) -> tuple[Bot, str]:
        """The bot at a path, and the path without that bot's prefix."""

    async def for_body(self, bot: Bot, request: Request) -> Bot:
        """The bot for the model that a request names, else `bot`."""


class Guarding:
    def __init__(self, app: ASGIApp, bots: Bots, ledger: Ledger, retrieve: Retrieve) -> None:
        self._app, self._bots, self._ledger, self._retrieve = app, bots, ledger, retrieve

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        bot, path = self._bots.at(_raw_path(scope))
        method = scope.get("method", "POST")
        dialect = dialect_for(method, path, bot.settings)
        if not dialect and (root := scope.get("root_path")):
            dialect = dialect_for(method, path.removeprefix(root), bot.settings)
        if scope["type"] == "websocket":
            if dialect and bot.settings.mode == "enforce":
                # Its messages are not checked, so on a guarded route it would be a way round.
                return await send({"type": "websocket.close", "code": 1008})
            return await self._app(_aimed(scope, bot, path), receive, send)
        query = _question_in_query(scope, dialect)
        if not dialect or (method in ("GET", "DELETE") and not query and not _has_body(scope)):
            return await self._pass(_aimed(scope, bot, path), receive, send)
        return await self._guard(scope, receive, send, bot, path, dialect, query)

    async def _guard(
        self, scope: Scope, receive: Receive, send: Send, bot: Bot, path: str, dialect: Dialect, query: bytes
    ) -> None:
        body, whole = await _read(scope, receive, bot.settings.limits.body_bytes)
        if body is None:
            return
        request = Request(scope["headers"], (body or query) if whole else None)
        bot = await self._bots.for_body(bot, request)
        caller = AsgiCaller(send)
        upstream = AsgiUpstream(
            self._app, _aimed(scope, bot, path), body, None if whole else receive, self._retrieve
        )
        kind = Exchange if bot.settings.mode == "enforce" else Shadow
        work = kind(bot, dialect, upstream, caller, self._ledger).run(request)
        try:
            await (_until_gone(work, receive, lambda: caller.finished) if whole else work)
        except ExchangeError:
            # The reply is under way. The server drops the connection when it is left unfinished.
            return
        await upstream.close()

    async def _pass(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not isinstance(self._app, Forwarder):
            return await self._app(scope, receive, send)
        caller, uploaded = AsgiCaller(send), asyncio.Event()

        async def receiving() -> Message:
            message = await receive()
            if not message.get("more_body"):
                uploaded.set()
            return message

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                return await caller.start(message["status"], message["headers"])
            return await caller.write(message["body"], last=not message.get("more_body"))

        async def leaving() -> Message:
            await uploaded.wait()
            return await receive()

        try:
            await _until_gone(self._app(scope, receiving, sending), leaving, lambda: caller.finished)
        except ExchangeError as error:
            if not caller.started:
                await caller.start(error.status, [(b"content-type", b"application/json")])
                await caller.write(dump(openai_error(error)), last=True)
        return None


def _raw_path(scope: Scope) -> str:
    raw: bytes | None = scope.get("raw_path")
    return raw.partition(b"?")[0].decode("latin-1") if raw else quote(scope["path"])


def _aimed(scope: Scope, bot: Bot, path: str) -> Scope:
    if url := bot.settings.upstream.url:
        return {**scope, TARGET: target(url, joined(url, path), scope["query_string"])}
    return scope


def _has_body(scope: Scope) -> bool:
    headers = scope["headers"]
    return header(headers, b"content-length") not in ("", "0") or bool(header(headers, b"transfer-encoding"))


def _question_in_query(scope: Scope, dialect: Dialect | None) -> bytes:
    """The query as a JSON body, if it holds the question: EventSource can only GET."""
    if not isinstance(dialect, AppDialect) or not scope["query_string"]:
        return b""
    fields = dict(parse_qsl(scope["query_string"].decode("latin-1")))
    return dump(fields) if dialect.has_question(fields) else b""


async def _read(scope: Scope, receive: Receive, limit: int) -> tuple[bytes | None, bool]:
    """The body so far, and whether that is all of it. None if the caller left."""
    declared = header(scope["headers"], b"content-length")
    if declared.isdecimal() and int(declared) > limit:
        return b"", False
    chunks, size = [], 0
    while size <= limit:
        message = await receive()
        if message["type"] != "http.request":
            return None, False
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if not message.get("more_body"):
            return b"".join(chunks), True
    return b"".join(chunks), False


async def _until_gone(work: Awaitable[None], receive: Receive, finished: Callable[[], bool]) -> None:
    """Cancels the work, and with it the upstream call, if the caller leaves first."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            await asyncio.sleep(0)
        if not finished():
            gone.reschedule(0)

    try:
        async with asyncio.timeout(None) as gone:
            watcher = asyncio.create_task(watch())
            try:
                await work
            finally:
                watcher.cancel()
    except TimeoutError:
        if not gone.expired():
            raise
