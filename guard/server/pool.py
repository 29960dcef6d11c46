"""Keeps the workers running."""

import ctypes
import multiprocessing
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import structlog
from prometheus_client.multiprocess import mark_process_dead

from guard.core.errors import GuardError
from guard.server.worker import DRAIN_SECONDS, Build, work

# After the drain, a worker still finishes its checks and writes its log.
_SHUTDOWN_SECONDS = 20
# A worker with no pulse is not ready after the first of these, and is killed after the second.
SILENT_SECONDS, HUNG_SECONDS = 5.0, 30.0

_logger = structlog.get_logger()


@dataclass(slots=True)
class _Worker:
    process: BaseProcess
    report: Connection
    pulse: ctypes.c_uint
    ready: bool = False
    last_pulse: int = 0
    silence: float = 0

    def listen(self, seconds: float) -> None:
        pulse = self.pulse.value
        self.silence = self.silence + seconds if self.ready and pulse == self.last_pulse else 0
        self.last_pulse = pulse


class Pool:
    def __init__(self, builder: Callable[[], Build], listener: socket.socket) -> None:
        self._builder, self._listener = builder, listener
        self._workers: list[_Worker] = []
        self._serving = False
        self._tended = time.monotonic()

    def ready(self) -> bool:
        """At first every worker must have loaded. After that, one is enough while another is replaced."""
        return self._serving and any(each.ready and each.silence < SILENT_SECONDS for each in self._workers)

    def start(self, count: int) -> None:
        for _ in range(count):
            self._workers.append(self._spawn(replacement=False))

    def tend(self) -> None:
        """Replaces dead and hung workers. Raises if one could not start, since the next would fail too."""
        before, self._tended = self._tended, time.monotonic()
        for at, worker in enumerate(self._workers):
            # Time in which the whole machine was suspended is not the worker's silence.
            worker.listen(min(self._tended - before, 1))
            if worker.silence > HUNG_SECONDS:
                _logger.error("a worker hangs; killing it", pid=worker.process.pid)
                worker.process.kill()
                worker.process.join(5)
            # Asked first, so that a dead worker's last report is always read.
            alive = worker.process.is_alive()
            if not worker.ready and (worker.report.poll() or not alive):
                _await_ready(worker, replacement=self._serving)
                alive = alive and worker.ready
            if not alive:
                worker.ready = False
                mark_process_dead(worker.process.pid)
                _logger.error(
                    "a worker died; replacing it", pid=worker.process.pid, code=worker.process.exitcode
                )
                self._workers[at] = self._spawn(replacement=True)
        self._serving = self._serving or all(worker.ready for worker in self._workers)

    def drain(self) -> None:
        self._serving = False
        # While any copy is open, the kernel accepts connections that nobody will answer.
        self._listener.close()
        for worker in self._workers:
            worker.process.terminate()
        deadline = time.monotonic() + DRAIN_SECONDS + _SHUTDOWN_SECONDS
        for worker in self._workers:
            worker.process.join(max(0, deadline - time.monotonic()))
            if worker.process.is_alive():
                _logger.error("a worker did not stop in time; killing it", pid=worker.process.pid)
                worker.process.kill()
                worker.process.join()

    def _spawn(self, *, replacement: bool) -> _Worker:
        # Not fork: the parent has threads, and model runtimes do not survive one.
        context = multiprocessing.get_context("spawn")
        reader, writer = context.Pipe(duplex=False)
        pulse = context.RawValue(ctypes.c_uint)
        with writer:
            process = context.Process(
                target=work, args=(self._builder(), self._listener, writer, pulse, replacement)
            )
            process.start()
        return _Worker(process, reader, pulse)


def _await_ready(worker: _Worker, *, replacement: bool) -> None:
    with worker.report:
        try:
            error = worker.report.recv()
        except EOFError:
            worker.process.join(5)
            code = worker.process.exitcode
            if replacement and code and code < 0:
                # Others have started on these settings, and giving up would stop those that still serve.
                return
            hint = "It may be out of memory: try fewer workers." if code == -9 else "Its error is above."
            error = GuardError(f"A worker ended while starting (exit code {code}). {hint}")
    if error:
        raise error
    worker.ready = True
