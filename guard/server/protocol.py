"""HTTP/1.1 with a deadline on a request's head. It declines an upgrade, and still reads the body.

Java's client and `curl --http2` offer `Upgrade: h2c`. The parser takes all that follows such a head for the
new protocol's, so the request would lose its body. uvicorn's other parser does not, but is slower.
"""

import asyncio
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from guard.core.settings import Limits
from guard.telemetry.metrics import Metrics

_OFFER = (b"upgrade", b"http2-settings")
_TOO_SLOW = b"HTTP/1.1 408 Request Timeout\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
_DEFAULT_SECONDS = Limits().header_seconds

# Some servers use these, and uvicorn knows no status past 599.
STATUS_LINE.update({status: b"HTTP/1.1 %d \r\n" % status for status in range(600, 1000)})


class HttpProtocol(HttpToolsProtocol):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.parser = _Parser(self)
        # The head of a request whose offer is declined, less the offer.
        self.plain_head = b""
        self._mid_request = False
        self._deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._set_deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        self._clear_deadline()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._set_deadline()

    def _set_deadline(self) -> None:
        """uvicorn times only the gap from a reply to the next byte, and the app only what follows a head."""
        # A WebSocket has left the list.
        if (
            self._deadline
            or (self.cycle and not self.cycle.response_complete)
            or self not in self.connections
        ):
            return
        seconds = getattr(self.config.app, "header_seconds", lambda: _DEFAULT_SECONDS)()
        self._deadline = self.loop.call_later(
            seconds if self._mid_request else self.timeout_keep_alive, self._give_up
        )

    def _clear_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _give_up(self) -> None:
        # Otherwise it is idle, or still sending the body of a request that has had its reply.
        if self._mid_request and "method" not in self.scope and not self.transport.is_closing():
            Metrics().limit("header_seconds")
            self.transport.write(_TOO_SLOW)
        self.transport.close()

    def on_message_begin(self) -> None:
        self._clear_deadline()
        self._mid_request = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._clear_deadline()
        method = self.parser.get_method()
        if not self.parser.should_upgrade() or self._should_upgrade() or method == b"CONNECT":
            return super().on_headers_complete()
        first = b"%s %s HTTP/%s" % (method, self.url, self.parser.get_http_version().encode())
        fields = (b"%s: %s" % field for field in self.headers if field[0] not in _OFFER)
        self.plain_head = b"\r\n".join((first, *fields, b"", b""))
        return None

    def on_message_complete(self) -> None:
        self._clear_deadline()
        self._mid_request = False
        if not self.plain_head:
            super().on_message_complete()


class _Parser(httptools.HttpRequestParser):
    def __init__(self, protocol: HttpProtocol) -> None:
        super().__init__(protocol)
        self._protocol = protocol
        self.set_dangerous_leniencies(lenient_data_after_close=True)

    def feed_data(self, data: Any) -> None:
        protocol = self._protocol
        while True:
            try:
                return httptools.HttpRequestParser.feed_data(protocol.parser, data)
            except httptools.HttpParserUpgrade as upgrade:
                if not protocol.plain_head:
                    raise
                data = protocol.plain_head + data[upgrade.args[0] :]
                # The old parser may have taken the request for its connection's last.
                protocol.parser, protocol.plain_head = _Parser(protocol), b""
