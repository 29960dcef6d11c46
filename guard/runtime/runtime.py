"""The guard as a running ASGI app: before the forwarder, or before the user's own app."""

import asyncio
from contextlib import ExitStack, suppress
from functools import partial

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.core.settings import Settings
from guard.pipeline.ledger import Ledger
from guard.proxy.admission import Admission
from guard.proxy.forwarder import Forwarder
from guard.proxy.middleware import Guarding
from guard.runtime.profiles import Profiles, lanes_for
from guard.runtime.reloading import Source, watching
from guard.runtime.scorers import load_models
from guard.runtime.upkeep import noting_waits, upkeep
from guard.store.log import DecisionLog
from guard.telemetry.metrics import Metrics
from guard.telemetry.tracing import Tracing

_CUT_OFF_SECONDS = 1
_DRAIN_SECONDS = 10


class Runtime:
    """Building one loads the models, and so blocks."""

    def __init__(self, settings: Settings, source: Source | None = None, app: ASGIApp | None = None) -> None:
        self._metrics, self._tracing = Metrics(), Tracing()
        self._app, self._forwarder, self._lanes = app, Forwarder(), lanes_for(settings)
        self._log = DecisionLog(settings, self._metrics.fault)
        self._ledger = Ledger(self._log, self._metrics)
        self._profiles = self._profiles_for(settings)
        self._profiles.mark(used=True)
        self._limits, self._admission = settings.limits, Admission(self._lanes)
        self._guarding = Guarding(
            app or self._forwarder,
            self._profiles,
            self._admission,
            self._ledger,
            self._forwarder.retrieve,
            self._tracing,
        )
        self._chores = ExitStack()
        self._chores.enter_context(noting_waits(settings, lambda: self._ledger.waiting))
        if app:
            # Before a proxy, the supervisor does these.
            self._chores.enter_context(upkeep(settings))
        if source:
            on_fault = partial(self._metrics.fault, "settings_reload")
            self._chores.enter_context(watching(source, settings, self._use, on_fault))

    def _profiles_for(self, settings: Settings) -> Profiles:
        load_models(settings)
        return Profiles(settings, self._lanes, self._metrics)

    def _use(self, settings: Settings) -> None:
        old, self._profiles = self._profiles, self._profiles_for(settings)
        self._guarding.profiles, self._limits = self._profiles, settings.limits
        old.mark(used=False)
        self._profiles.mark(used=True)

    def is_stuck(self) -> bool:
        """Some kind of check has no thread left, and only a new process can mend that."""
        return self._lanes.is_stuck

    def header_seconds(self) -> float:
        return self._limits.header_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            return await self._guarding(scope, receive, send)

        async def sending(message: Message) -> None:
            if message["type"].startswith("lifespan.shutdown"):
                await self.close()
            await send(message)

        return await (self._app or _lifespan)(scope, receive, sending)

    async def close(self) -> None:
        # The server does not wait for the requests that it has cut off to say so.
        with suppress(TimeoutError):
            async with asyncio.timeout(_CUT_OFF_SECONDS):
                while self._admission.in_flight:
                    await asyncio.sleep(0.01)
        await self._ledger.drain(_DRAIN_SECONDS)
        await self._forwarder.close()
        self._lanes.close()
        await asyncio.to_thread(self._chores.close)
        await asyncio.to_thread(self._log.close)
        await asyncio.to_thread(self._tracing.close)


async def _lifespan(scope: Scope, receive: Receive, send: Send) -> None:
    for stage in ("startup", "shutdown"):
        await receive()
        await send({"type": f"lifespan.{stage}.complete"})
