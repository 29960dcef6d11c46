"""Takes a request in, within the limits on number, size and time."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers
from starlette.types import Receive, Scope

from guard.core.errors import Overloaded, SlowClient, TooLarge
from guard.core.settings import Settings
from guard.pipeline.reading import Request


class Admission:
    """One for each worker, whatever becomes of its settings."""

    def __init__(self) -> None:
        self._in_flight = 0

    @contextmanager
    def counting(self) -> Iterator[None]:
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1

    async def take(self, scope: Scope, receive: Receive, settings: Settings) -> Request | None:
        """None if the caller left. A refused request holds as much of its body as had been read."""
        limits, headers = settings.limits, Headers(scope=scope)
        if self._in_flight > limits.in_flight and settings.mode == "enforce":
            busy = Overloaded("The guard has too many requests under way. Try again.", limit="in_flight")
            return Request(headers, b"", busy)
        declared = headers.get("content-length", "")
        size = limits.body_bytes + 1 if declared.isdecimal() and int(declared) > limits.body_bytes else 0
        chunks = []
        try:
            async with asyncio.timeout(limits.client_seconds):
                while size <= limits.body_bytes:
                    message = await receive()
                    if message["type"] != "http.request":
                        return None
                    chunks.append(message.get("body", b""))
                    size += len(chunks[-1])
                    if not message.get("more_body"):
                        return Request(headers, b"".join(chunks))
        except TimeoutError:
            slow = SlowClient("The request's body came too slowly.", limit="client_seconds")
            return Request(headers, b"".join(chunks), slow)
        large = TooLarge(f"The request is over {limits.body_bytes} bytes.", limit="body_bytes")
        return Request(headers, b"".join(chunks), large)
