"""The parent process: holds the ports, serves the admin one, and looks after the workers."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FrameType

from guard.core.errors import GuardError
from guard.core.roles import Embedder
from guard.core.settings import Settings
from guard.review.admin import create_admin
from guard.runtime.local_models import embedder_of
from guard.runtime.reloading import Source, watching
from guard.runtime.runtime import Runtime
from guard.runtime.scorers import prepare
from guard.runtime.summary import summary
from guard.runtime.upkeep import migrate_when_up, upkeep
from guard.server.pool import Pool
from guard.server.ports import address, in_background, listen
from guard.server.worker import METRICS_FOLDER, Build
from guard.store.database import connect
from guard.telemetry.logs import configure_logging

_TEND_SECONDS = 0.05


def serve(settings: Settings, source: Source) -> None:
    """Runs until SIGTERM or SIGINT. Call it on the main thread."""

    def take(changed: Settings) -> None:
        nonlocal settings
        # A new token must not wait for a model's download.
        settings = settings.model_copy(update={"admin": changed.admin})
        prepare(changed)
        print(summary(changed), file=sys.stderr, flush=True)
        settings = changed

    with ExitStack() as stack:

        def begin() -> None:
            take(settings)
            # Each worker watches the file too, and counts a fault. This copy is for their replacements.
            stack.enter_context(watching(source, settings, take, lambda: None))

        supervise(lambda: settings, begin, lambda: partial(Runtime, settings, source))


def supervise(
    current: Callable[[], Settings], prepare: Callable[[], None], builder: Callable[[], Build]
) -> None:
    """`prepare` runs once, here. What `builder` gives is pickled, and runs in a new worker."""
    configure_logging()
    settings = current()

    def embedder() -> Embedder | None:
        return next(filter(None, map(embedder_of, current().bots().values())), None)

    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stop = stack.enter_context(_Stop().listening())
        public = stack.enter_context(listen(settings.server.host, settings.server.port, "server"))
        admin = stack.enter_context(listen(settings.admin.host, settings.admin.port, "admin"))
        folder = stack.enter_context(_metrics_folder())
        engine = connect(settings.store.url)
        stack.callback(engine.dispose)
        pool = Pool(builder, public)
        stack.enter_context(in_background(create_admin(current, engine, pool.ready, folder, embedder), admin))
        print(f"Starting. Metrics and health are at {address(admin)}", file=sys.stderr, flush=True)
        with stop.interrupting():
            migrate_when_up(settings.store.url)
            prepare()
        stack.enter_context(upkeep(settings))
        stack.callback(pool.drain)
        pool.start(settings.server.workers)
        try:
            _tend(pool, stop, address(public))
        except GuardError:
            # A signal to the whole group also ends workers that are still loading.
            if not stop.asked:
                raise


class _Stop:
    def __init__(self) -> None:
        self.asked = False
        self._interrupt = False

    @contextmanager
    def listening(self) -> Iterator["_Stop"]:
        with ExitStack() as stack:
            for number in (signal.SIGTERM, signal.SIGINT):
                stack.callback(signal.signal, number, signal.signal(number, self._handle))
            # People send it to reload a server, and the settings file is watched already.
            stack.callback(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_IGN))
            yield self

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """For work such as a download, which takes minutes and has nothing to drain."""
        self._interrupt = True
        try:
            if self.asked:
                raise KeyboardInterrupt
            yield
        finally:
            self._interrupt = False

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self.asked = True
        if self._interrupt:
            raise KeyboardInterrupt


def _tend(pool: Pool, stop: _Stop, url: str) -> None:
    announced = False
    while not stop.asked:
        pool.tend()
        if pool.ready() and not announced:
            announced = True
            print(f"Ready. The guard listens on {url}", file=sys.stderr, flush=True)
        time.sleep(_TEND_SECONDS)


@contextmanager
def _metrics_folder() -> Iterator[Path]:
    """Always a new one: files from an earlier run would be added to this run's counts."""
    before = os.environ.get(METRICS_FOLDER)
    with TemporaryDirectory(prefix="guard-metrics-") as folder:
        os.environ[METRICS_FOLDER] = folder
        try:
            yield Path(folder)
        finally:
            del os.environ[METRICS_FOLDER]
            if before is not None:
                os.environ[METRICS_FOLDER] = before
