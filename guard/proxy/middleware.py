"""The one ASGI middleware. It wraps the forwarder, or the user's own app."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Protocol
from urllib.parse import parse_qsl, quote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.core.errors import ExchangeError
from guard.pipeline.bot import Bot
from guard.pipeline.exchange import Exchange
from guard.pipeline.ledger import Ledger
from guard.pipeline.reading import Request
from guard.pipeline.shadow import Shadow
from guard.proxy.admission import Admission
from guard.proxy.asgi import AsgiCaller, AsgiUpstream, Retrieve
from guard.proxy.cors import Cors
from guard.proxy.forwarder import TARGET, Forwarder, target
from guard.proxy.routes import dialect_for, is_among, joined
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
        # Replaced when the settings change. A request under way keeps the ones that it began with.
        self.bots = bots
        self._app, self._ledger, self._retrieve = app, ledger, retrieve
        self._admission, self._cors = Admission(), Cors(app)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        bots = self.bots
        bot, path = bots.at(_raw_path(scope))
        method = scope.get("method", "POST")
        dialect = dialect_for(method, path, bot.settings)
        if not dialect and (root := scope.get("root_path")):
            dialect = dialect_for(method, path.removeprefix(root), bot.settings)
        if scope["type"] == "websocket":
            return await self._websocket(_aimed(scope, bot, path), receive, send, bot, path, bool(dialect))
        query = _question_in_query(scope, dialect)
        if not dialect or (method in ("GET", "DELETE") and not query and not _has_body(scope)):
            return await self._pass(_aimed(scope, bot, path), receive, send, bot)
        with self._admission.counting():
            if taken := await self._admission.take(scope, receive, bot.settings):
                request = replace(taken, body=query) if query and not taken.body else taken
                bot = await bots.for_body(bot, request)
                await self._guard(_aimed(scope, bot, path), receive, send, bot, dialect, request, taken.body)
            else:
                # The caller left before its body was read, which is an outcome like any other.
                record = bot.new_record(dialect.name)
                bot.metrics.count(record)
                self._ledger.close(bot, record)
        return None

    async def _websocket(
        self, scope: Scope, receive: Receive, send: Send, bot: Bot, path: str, guarded: bool
    ) -> None:
        """Its messages are not checked, so one that could carry answers needs the owner's word."""
        doubtful = guarded or isinstance(self._app, Forwarder)
        if (
            doubtful
            and bot.settings.mode == "enforce"
            and not is_among(path, bot.settings.upstream.websockets)
        ):
            bot.metrics.fault("websocket_refused")
            return await send({"type": "websocket.close", "code": 1008})
        return await self._app(scope, receive, send)

    async def _guard(
        self,
        scope: Scope,
        receive: Receive,
        send: Send,
        bot: Bot,
        dialect: Dialect,
        request: Request,
        body: bytes,
    ) -> None:
        upstream = AsgiUpstream(self._app, scope, body, receive if request.refusal else None, self._retrieve)

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = await self._cors.added(
                    scope, message["headers"], own=not upstream.replied
                )
            await send(message)

        caller = AsgiCaller(sending, bot.settings.limits.client_seconds)
        kind = Exchange if bot.settings.mode == "enforce" else Shadow
        work = kind(bot, dialect, upstream, caller, self._ledger).run(request)
        try:
            await (work if request.refusal else _until_gone(work, receive, lambda: caller.finished))
        except ExchangeError:
            # The reply is under way. The server drops the connection when it is left unfinished.
            return
        finally:
            if caller.stalled:
                bot.metrics.limit("client_seconds")
        await upstream.close()

    async def _pass(self, scope: Scope, receive: Receive, send: Send, bot: Bot) -> None:
        if not isinstance(self._app, Forwarder):
            return await self._app(scope, receive, send)
        caller, uploaded = AsgiCaller(send, bot.settings.limits.client_seconds), asyncio.Event()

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
