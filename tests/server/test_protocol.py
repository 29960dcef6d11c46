import json
import socket
from http.client import HTTPResponse

import pytest

from tests.support.replies import GOOD

OFFER = b"Connection: Upgrade, HTTP2-Settings%s\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"


@pytest.mark.parametrize("mode", ["enforce", "off"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_request_that_offers_http2_keeps_its_body(scripted, start, upstream, mode, chunked):
    upstream.says(GOOD)
    guard = start(mode=mode)
    body = json.dumps(guard.body()).encode()
    rest = b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    if chunked:
        rest = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    with socket.create_connection(("127.0.0.1", int(guard.url.rpartition(":")[2])), timeout=60) as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for size, closing in ((10_000, b""), (7, b""), (10_000, b", close")):
            request = b"POST /v1/chat/completions HTTP/1.1\r\nHost: g\r\n" + OFFER % closing + rest
            for at in range(0, len(request), size):
                client.sendall(request[at : at + size])
            reply = HTTPResponse(client)
            reply.begin()
            assert (reply.status, b"25 days" in reply.read()) == (200, True)
    assert [seen.json["model"] for seen in upstream.requests] == ["m"] * 3
    assert not any(seen.header("upgrade") or seen.header("http2-settings") for seen in upstream.requests)
