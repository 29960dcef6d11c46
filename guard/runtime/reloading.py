"""Takes up changes to the settings file while the guard runs."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import structlog

from guard.core.errors import InputError
from guard.core.settings import Settings
from guard.files.settings import DEFAULT_FILE, load_settings
from guard.telemetry.logs import plain_traceback

log = structlog.get_logger()

_POLL_SECONDS = 0.3
# Sockets, threads and connections were made from these.
_NEED_RESTART = ("server", "store", "device")
_ADMIN_SOCKET = ("host", "port")


@dataclass(frozen=True, slots=True)
class Source:
    """Where the settings come from. The environment and the overrides still win over the file."""

    file: Path | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)

    def load(self) -> Settings:
        return load_settings(self.file, self.overrides)

    def content(self) -> bytes:
        """Compared whole, because a mounted ConfigMap changes by swapping links."""
        with suppress(OSError):
            return (self.file or DEFAULT_FILE).read_bytes()
        return b""


@contextmanager
def watching(
    source: Source, settings: Settings, apply: Callable[[Settings], None], on_fault: Callable[[], None]
) -> Iterator[None]:
    """Calls `apply`, on a thread of its own, with each good version that differs from the last."""
    stop = threading.Event()

    def watch() -> None:
        current, tried, last = settings, None, source.content()
        while not stop.wait(_POLL_SECONDS):
            before, last = last, source.content()
            # An editor empties the file before it fills it, so it must hold still for one poll.
            if last != before or last == tried or not last.strip():
                continue
            tried = last
            try:
                if (changed := _reloaded(source, current)) != current:
                    apply(changed)
                    current = changed
            except Exception as error:  # Whatever is wrong with the new settings, the old ones still work.
                log.error(
                    "the settings were not reloaded; the old ones stay",
                    cause=str(error),
                    **plain_traceback(error),
                )
                on_fault()

    threading.Thread(target=watch, name="guard-settings", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _reloaded(source: Source, current: Settings) -> Settings:
    new = source.load()
    if current.has_upstream and not new.has_upstream:
        raise InputError("upstream.url is no longer set.")
    fixed, socket = _before(current, new, _NEED_RESTART), _before(current.admin, new.admin, _ADMIN_SOCKET)
    if names := [*fixed, *(f"admin.{name}" for name in socket)]:
        log.warning("these settings change only at a restart", settings=", ".join(names))
    return new.model_copy(update=fixed | {"admin": new.admin.model_copy(update=socket)})


def _before(current: object, new: object, names: tuple[str, ...]) -> dict[str, Any]:
    """The old value of each that has changed."""
    return {name: old for name in names if (old := getattr(current, name)) != getattr(new, name)}
