"""One serving process."""

import asyncio
import ctypes
import gc
import multiprocessing
import os
import resource
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from guard.core.errors import GuardError
from guard.server.backlog import clearing_backlog
from guard.server.ports import BACKLOG
from guard.server.protocol import HttpProtocol
from guard.telemetry.logs import configure_logging
from guard.telemetry.metrics import Metrics

METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
DRAIN_SECONDS = 25
# Longer than a load balancer's usual 60 s, so that it never reuses a connection as it closes.
_KEEP_ALIVE_SECONDS = 75

Build = Callable[[], ASGIApp]


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, report: Connection, pulse: ctypes.c_uint) -> None:
        super().__init__(config)
        self._report, self._pulse, self._accepting = report, pulse, ExitStack()

    async def on_tick(self, counter: int) -> bool:
        # From the event loop, since a thread of its own would beat on while the loop hangs.
        if not getattr(self.config.app, "is_stuck", bool)():
            self._pulse.value += 1
        return await super().on_tick(counter)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started and not self.should_exit:
            for listener in sockets or ():
                self._accepting.enter_context(clearing_backlog(listener, self._protocol))
            self._report.send(None)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._accepting.close()
        # Connections accepted a moment ago must be known to the server before it drains.
        await asyncio.sleep(0.01)
        await super().shutdown(sockets)

    def _protocol(self) -> asyncio.Protocol:
        build: Callable[..., asyncio.Protocol] = self.config.http_protocol_class
        return build(config=self.config, server_state=self.server_state, app_state=self.lifespan.state)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Ctrl-C reaches the whole group. With the parent's SIGTERM, uvicorn would take it as "quit now".
        if sig != signal.SIGINT:
            self.should_exit = True


def work(
    build: Build, listener: socket.socket, report: Connection, pulse: ctypes.c_uint, replacement: bool
) -> None:
    """Sends `report` None once it serves, or the error that kept it from starting."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent
    threading.Thread(target=_stop_with, args=(parent,), daemon=True).start()
    configure_logging()
    # A request takes two sockets, and the usual soft limit of 1,024 is far below `limits.in_flight`.
    with suppress(ValueError, OSError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    if replacement:
        Metrics().fault("worker_restart")
    try:
        app = build()
    except GuardError as error:
        report.send(error)
        return
    # The event loop waits this long for a busy thread each time that it wakes. The default is 5 ms.
    sys.setswitchinterval(0.0005)
    # What is loaded by now lives for good, and every full collection would walk it again.
    gc.freeze()
    # Held streams are many small objects that die together. At the default of 700 they are walked repeatedly.
    gc.set_threshold(20_000)
    config = uvicorn.Config(
        app,
        interface="asgi3",
        http=HttpProtocol,
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        date_header=False,
        proxy_headers=False,
        backlog=BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    _Server(config, report, pulse).run([listener])
    if not parent.is_alive():
        shutil.rmtree(os.environ[METRICS_FOLDER], ignore_errors=True)


def _stop_with(parent: BaseProcess) -> None:
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
