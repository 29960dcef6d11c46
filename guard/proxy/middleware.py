"""The one ASGI middleware. It wraps the forwarder, or the user's own app."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Protocol
from urllib.parse import parse_qsl, quote

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.core.errors import ExchangeError, Overloaded
from guard.pipeline.assess import Assessor
from guard.pipeline.exchange import Exchange
from guard.pipeline.ledger import Ledger, new_record
from guard.pipeline.reading import Request
from guard.pipeline.shadow import relay
from guard.pipeline.stopping import noticing_shutdown
from guard.proxy.admission import Admission, read_request
from guard.proxy.asgi import AsgiCaller, AsgiUpstream, Retrieve
from guard.proxy.cors import Cors
from guard.proxy.forwarder import TARGET, Forwarder, target
from guard.proxy.routes import dialect_for, is_among, joined
from guard.telemetry.tracing import Tracing
from guard.wire.bodies import dump
from guard.wire.dialect import Dialect, openai_error


class Profiles(Protocol):
    def at(self, path: str) -> tuple[Assessor, str]:
        """The assessor at a path, and the path without that assessor's prefix."""

    def surely_enforces(self, assessor: Assessor) -> bool:
        """Whether a request is enforced whatever model its body names."""

    async def for_body(self, assessor: Assessor, request: Request) -> Assessor:
        """The assessor for the model that a request names, else `assessor`."""


class Guarding:
    def __init__(
        self,
        app: ASGIApp,
        profiles: Profiles,
        admission: Admission,
        ledger: Ledger,
        retrieve: Retrieve,
        tracing: Tracing,
    ) -> None:
        # Replaced when the settings change. A request under way keeps the ones that it began with.
        self.profiles = profiles
        self._app, self._ledger, self._retrieve, self._tracing = app, ledger, retrieve, tracing
        self._admission, self._cors = admission, Cors(app)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        profiles = self.profiles
        assessor, path = profiles.at(_raw_path(scope))
        method = scope.get("method", "POST")
        dialect = dialect_for(method, path, assessor.settings)
        if not dialect and (root := scope.get("root_path")):
            dialect = dialect_for(method, path.removeprefix(root), assessor.settings)
        if scope["type"] == "websocket":
            return await self._websocket(
                _aimed(scope, assessor, path), receive, send, assessor, path, bool(dialect)
            )
        query = _question_in_query(scope, dialect)
        if not dialect or (method in ("GET", "DELETE") and not query and not _has_body(scope)):
            return await self._pass(_aimed(scope, assessor, path), receive, send, assessor)
        headers = Headers(scope=scope)
        busy = await self._admission.objection(headers, assessor)
        if busy and profiles.surely_enforces(assessor):
            aimed = _aimed(scope, assessor, path)
            return await self._guard(
                aimed, receive, send, assessor, dialect, Request(headers, b""), b"", busy
            )
        with self._admission.counting(assessor):
            if taken := await read_request(headers, receive, assessor.settings.limits):
                request = replace(taken, body=query) if query and not taken.body else taken
                assessor = await profiles.for_body(assessor, request)
                aimed = _aimed(scope, assessor, path)
                await self._guard(aimed, receive, send, assessor, dialect, request, taken.body, busy)
            else:
                # The caller left before its body was read, which is an outcome like any other.
                record = new_record(assessor, dialect.name)
                assessor.metrics.count(record)
                self._ledger.close(assessor, record)
        return None

    async def _websocket(
        self, scope: Scope, receive: Receive, send: Send, assessor: Assessor, path: str, guarded: bool
    ) -> None:
        """Its messages are not checked, so one that could carry answers needs the owner's word."""
        doubtful = guarded or isinstance(self._app, Forwarder)
        if (
            doubtful
            and assessor.settings.mode == "enforce"
            and not is_among(path, assessor.settings.upstream.websockets)
        ):
            assessor.metrics.fault("websocket_refused")
            return await send({"type": "websocket.close", "code": 1008})
        return await self._app(scope, receive, send)

    async def _guard(
        self,
        scope: Scope,
        receive: Receive,
        send: Send,
        assessor: Assessor,
        dialect: Dialect,
        request: Request,
        body: bytes,
        busy: Overloaded | None,
    ) -> None:
        enforced = assessor.settings.mode == "enforce"
        request = replace(request, refusal=busy) if busy and enforced else request
        upstream = AsgiUpstream(self._app, scope, body, receive if request.refusal else None, self._retrieve)

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                await self._cors.add(scope, MutableHeaders(scope=message), own=not upstream.replied)
            await send(message)

        caller = AsgiCaller(sending, assessor.settings.limits.client_seconds)
        record = new_record(assessor, dialect.name)
        parts = assessor, dialect, upstream, caller, self._ledger, record
        work = Exchange(*parts).run(request) if enforced else relay(*parts, request, busy)
        try:
            with self._tracing.request(scope, record):
                await (work if request.refusal else _until_gone(work, receive, lambda: caller.finished))
        except ExchangeError:
            # The reply is under way. The server drops the connection when it is left unfinished.
            return
        finally:
            if caller.stalled:
                assessor.metrics.limit("client_seconds")
        await upstream.close()

    async def _pass(self, scope: Scope, receive: Receive, send: Send, assessor: Assessor) -> None:
        if not isinstance(self._app, Forwarder):
            return await self._app(scope, receive, send)
        caller, uploaded = AsgiCaller(send, assessor.settings.limits.client_seconds), asyncio.Event()

        async def receiving() -> Message:
            message = await receive()
            if not message.get("more_body"):
                uploaded.set()
            return message

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                return await caller.start(message["status"], Headers(scope=message))
            return await caller.write(message["body"], last=not message.get("more_body"))

        async def leaving() -> Message:
            await uploaded.wait()
            return await receive()

        try:
            with noticing_shutdown():
                await _until_gone(self._app(scope, receiving, sending), leaving, lambda: caller.finished)
        except ExchangeError as error:
            if not caller.started:
                await caller.start(error.status, Headers({"content-type": "application/json"}))
                await caller.write(dump(openai_error(error)), last=True)
        return None


def _raw_path(scope: Scope) -> str:
    raw: bytes | None = scope.get("raw_path")
    return raw.partition(b"?")[0].decode("latin-1") if raw else quote(scope["path"])


def _aimed(scope: Scope, assessor: Assessor, path: str) -> Scope:
    if url := assessor.settings.upstream.url:
        return {**scope, TARGET: target(url, joined(url, path), scope["query_string"])}
    return scope


def _has_body(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    return headers.get("content-length", "0") != "0" or "transfer-encoding" in headers


def _question_in_query(scope: Scope, dialect: Dialect | None) -> bytes:
    """The query as a JSON body, if it holds the question: EventSource can only GET."""
    if not dialect or not scope["query_string"]:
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
