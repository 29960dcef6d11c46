"""Listening sockets, and the admin port's server."""

import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from guard.core.errors import InputError
from guard.server.protocol import HttpProtocol

BACKLOG = 2048


def listen(host: str, port: int, section: str) -> socket.socket:
    try:
        found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        # IPv4 first, so that "localhost" answers at 127.0.0.1.
        family, *_, where = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        listener = socket.create_server(where, family=family, backlog=BACKLOG, dualstack_ipv6=host == "::")
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(
                f"{section}.port: {host}:{port} is already in use. Stop what listens there, "
                f"or choose another port with {'--port' if section == 'server' else 'GUARD_ADMIN__PORT'}."
            ) from None
        cause = getattr(error, "strerror", error)
        raise InputError(
            f"Cannot listen on {host}:{port}: {cause}. Check {section}.host and {section}.port."
        ) from None
    # Accepted connections inherit this. Without it, a reply written in two parts waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def in_background(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        http=HttpProtocol,
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    # The event loop closes the socket that it is given, so it gets a copy.
    thread = threading.Thread(target=server.run, args=([listener.dup()],), name="guard-admin", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)
