"""HTTP/1.1 that declines an upgrade and still reads the body.

Java's client and `curl --http2` offer `Upgrade: h2c`. The parser takes all that follows such a head for the
new protocol's, so the request would lose its body. uvicorn's other parser does not, but is slower.
"""

from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_OFFER = (b"upgrade", b"http2-settings")


class HttpProtocol(HttpToolsProtocol):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.parser = _Parser(self)
        # The head of a request whose offer is declined, less the offer.
        self.plain_head = b""

    def on_headers_complete(self) -> None:
        method = self.parser.get_method()
        if not self.parser.should_upgrade() or self._should_upgrade() or method == b"CONNECT":
            return super().on_headers_complete()
        first = b"%s %s HTTP/%s" % (method, self.url, self.parser.get_http_version().encode())
        fields = (b"%s: %s" % field for field in self.headers if field[0] not in _OFFER)
        self.plain_head = b"\r\n".join((first, *fields, b"", b""))
        return None

    def on_message_complete(self) -> None:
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
