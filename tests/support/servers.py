"""Real servers on loopback, each in a thread: a scripted upstream, and the guard."""

import asyncio
import json
import socket
import threading
import time
from dataclasses import dataclass

import uvicorn

from guard.server.protocol import HttpProtocol
from tests.support.replies import reply_to


def eventually(probe, seconds=60, every=0.01):
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)
    return value


class Served:
    def __init__(self, app, lifespan="off"):
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        options = {"log_config": None, "server_header": False, "date_header": False, "proxy_headers": False}
        config = uvicorn.Config(
            app,
            http=HttpProtocol,
            lifespan=lifespan,
            interface="asgi3",
            timeout_graceful_shutdown=1,
            **options,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started)

    def stop(self, wait=True):
        self._server.should_exit = True
        if wait:
            self._thread.join(30)


@dataclass
class Seen:
    method: str
    target: str
    headers: list
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def header(self, name):
        return next((value.decode() for key, value in self.headers if key == name.encode()), None)


class Upstream:
    """Says what it is told to, in the dialect of the path; or sends exact bytes."""

    def __init__(self):
        self.reset()
        self.served = Served(self)
        self.url = self.served.url

    def reset(self):
        self.requests, self.cancelled = [], threading.Event()
        self.says("")

    def says(self, *texts, **options):
        """One text for each call in turn; the last repeats."""
        texts = list(texts)
        self.script = lambda seen: reply_to(seen, texts.pop(0) if len(texts) > 1 else texts[0], **options)

    def sends(self, *chunks, status=200, type="application/json", headers=()):
        """A chunk is bytes, a dict, a threading.Event to wait for, or an exception that cuts the reply."""
        self.script = lambda seen: (status, [("content-type", type), *headers], chunks)

    async def __call__(self, scope, receive, send):
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message.get("body", b""), message.get("more_body")
        target = scope["raw_path"].decode() + ("?" + scope["query_string"].decode()).rstrip("?")
        self.requests.append(seen := Seen(scope["method"], target, scope["headers"], body))
        status, headers, chunks = self.script(seen)
        headers = [(name.encode(), value.encode()) for name, value in headers]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        gone, cancelled = asyncio.ensure_future(receive()), self.cancelled
        for chunk in chunks:
            if isinstance(chunk, Exception):
                return
            while isinstance(chunk, threading.Event) and not chunk.is_set():
                if gone.done():
                    cancelled.set()
                    return
                await asyncio.sleep(0.005)
            if not isinstance(chunk, threading.Event):
                data = chunk if isinstance(chunk, bytes) else json.dumps(chunk).encode()
                await send({"type": "http.response.body", "body": data, "more_body": True})
        await send({"type": "http.response.body", "body": b""})
