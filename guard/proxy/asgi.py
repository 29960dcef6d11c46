"""The pipeline's two ports, over ASGI: the caller in front, and the wrapped app behind."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.core.errors import ClientGone, ExchangeError, UpstreamError
from guard.core.ports import UpstreamReply, WholeReply
from guard.proxy.forwarder import TARGET
from guard.wire.bodies import read_whole
from guard.wire.headers import ABOUT_THE_BODY, NARROWING, ONE_REQUESTS, copied
from guard.wire.model import with_model

Retrieve = Callable[[str, Scope, bytes], Awaitable[bytes]]
# About twenty events of a stream. Waking the reader for each would cost more than reading them.
_GATHERED_BYTES = 4096


class AsgiCaller:
    def __init__(self, send: Send, seconds: float) -> None:
        self._send, self._seconds = send, seconds
        self.started = self.finished = self.stalled = False

    async def start(self, status: int, headers: Headers) -> None:
        self.started = True
        await self._send({"type": "http.response.start", "status": status, "headers": headers.raw})

    async def write(self, data: bytes, *, last: bool = False) -> None:
        self.finished = last
        if not self.stalled:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._seconds):
                    return await self._send(
                        {"type": "http.response.body", "body": data, "more_body": not last}
                    )
        self.stalled = True
        raise ClientGone("The client stopped reading its reply.")


class AsgiUpstream:
    """Runs the wrapped app beside the exchange, and hands its reply over piece by piece."""

    def __init__(
        self, app: ASGIApp, scope: Scope, body: bytes, rest: Receive | None, retrieve: Retrieve
    ) -> None:
        """`rest` gives what is left of a body that was too large to read."""
        self._app, self._scope, self._body, self._rest, self._retrieve = app, scope, body, rest, retrieve
        self._calls: list[_AppCall] = []
        self.replied = False
        self.route: str = scope["path"]

    async def aside(self, body: bytes, model: str | None = None) -> WholeReply:
        headers = copied(self._scope["headers"], ABOUT_THE_BODY | NARROWING | ONE_REQUESTS)
        headers.update(dict.fromkeys(("content-type", "accept"), "application/json"))
        headers.update({"content-length": str(len(body)), "accept-encoding": "identity"})
        scope = {**self._scope, "headers": headers.raw, "extensions": {}}
        if model and (url := scope.get(TARGET)):
            scope[TARGET] = url.copy_with(raw_path=with_model(url.raw_path, model))
        call = _AppCall(self._app, scope, body, None)
        try:
            start = await call.next()
            given = copied(start.get("headers", ()))
            data = await read_whole(call.body(), given.get("content-encoding", ""))
            return WholeReply(start["status"], given, data)
        finally:
            call.leave()

    async def retrieve(self, url: str) -> bytes:
        return await self._retrieve(url, self._scope, self._body)

    @asynccontextmanager
    async def call(self, body: bytes | None = None, *, read: bool) -> AsyncIterator[UpstreamReply]:
        headers = copied(self._scope["headers"], () if body is None else ABOUT_THE_BODY)
        if body is not None:
            headers["content-length"] = str(len(body))
        if read:
            encoding = "gzip" if "gzip" in headers.get("accept-encoding", "") else "identity"
            headers = copied(headers.raw, NARROWING)
            headers["accept-encoding"] = encoding
        # The server's extensions would let an app send its reply by another way than these messages.
        scope = {**self._scope, "headers": headers.raw, "extensions": {}}
        call = _AppCall(self._app, scope, self._body if body is None else body, self._rest)
        self._calls.append(call)
        try:
            start = await call.next()
            self.replied = True
            yield UpstreamReply(start["status"], copied(start.get("headers", ())), call.body(), call.gather)
        finally:
            call.leave()

    async def close(self) -> None:
        """Waits for the app's background tasks, and raises what the app raised, for its own handlers."""
        for call in self._calls:
            if not call.task.done():
                await asyncio.wait([call.task])
            if call.crash:
                raise call.crash


class _AppCall:
    def __init__(self, app: ASGIApp, scope: Scope, body: bytes, rest: Receive | None) -> None:
        self.crash: Exception | None = None
        self._unsent: bytes | None = body
        self._rest = rest
        self._complete = False
        self._gathered, self._least = b"", 0
        self._left = asyncio.Event()
        # Bounded, so that a slow caller slows the upstream and fills no memory.
        self._messages: asyncio.Queue[Message | ExchangeError] = asyncio.Queue(16)
        self.task = asyncio.create_task(self._run(app, scope))

    async def next(self) -> Message:
        message = await self._messages.get()
        if isinstance(message, ExchangeError):
            raise message
        return message

    async def body(self) -> AsyncIterator[bytes]:
        while True:
            message = await self.next()
            if message.get("body"):
                yield message["body"]
            if not message.get("more_body"):
                return

    def gather(self) -> None:
        self._least = _GATHERED_BYTES

    def leave(self) -> None:
        self._left.set()
        if not self._complete:
            self.task.cancel()

    async def _run(self, app: ASGIApp, scope: Scope) -> None:
        failure: ExchangeError = UpstreamError("The app failed before it finished its reply.")
        try:
            await app(scope, self._receive, self._send)
        except ExchangeError as error:
            failure = error
        except Exception as error:
            self.crash = error
        if not self._complete:
            await self._messages.put(failure)

    async def _receive(self) -> Message:
        if self._unsent is not None:
            body, self._unsent = self._unsent, None
            return {"type": "http.request", "body": body, "more_body": self._rest is not None}
        if self._rest:
            return await self._rest()
        await self._left.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            await self._messages.put(message)
        elif message["type"] == "http.response.body":
            self._gathered += message.get("body") or b""
            is_last = not message.get("more_body")
            if is_last or len(self._gathered) >= self._least:
                body, self._gathered = self._gathered, b""
                await self._messages.put({"body": body, "more_body": not is_last})
                self._complete = is_last
