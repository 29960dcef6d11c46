"""The guard as a running ASGI app: before the forwarder, or before the user's own app."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.app.bots import Bots, lanes_for
from guard.app.scorers import load_models
from guard.app.upkeep import upkeep
from guard.core.settings import Settings
from guard.pipeline.ledger import Ledger
from guard.proxy.forwarder import Forwarder
from guard.proxy.middleware import Guarding
from guard.store.log import DecisionLog
from guard.telemetry.metrics import Metrics

_DRAIN_SECONDS = 10


class Runtime:
    """Building one loads the models, and so blocks."""

    def __init__(self, settings: Settings, app: ASGIApp | None = None) -> None:
        load_models(settings)
        metrics = Metrics()
        self._app, self._forwarder, self._lanes = app, Forwarder(), lanes_for(settings)
        self._log = DecisionLog(settings, metrics.fault)
        self._chores = ExitStack()
        if app:
            # Before a proxy, the supervisor does these.
            self._chores.enter_context(upkeep(settings))
        self._ledger = Ledger(self._log, metrics)
        self.bots = Bots(settings, self._lanes, metrics)
        self._guarding = Guarding(app or self._forwarder, self.bots, self._ledger, self._forwarder.retrieve)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            return await self._guarding(scope, receive, send)

        async def sending(message: Message) -> None:
            if message["type"].startswith("lifespan.shutdown"):
                await self.close()
            await send(message)

        return await (self._app or _lifespan)(scope, receive, sending)

    async def close(self) -> None:
        await self._ledger.drain(_DRAIN_SECONDS)
        await self._forwarder.close()
        self._lanes.close()
        self._chores.close()
        await asyncio.to_thread(self._log.close)


async def _lifespan(scope: Scope, receive: Receive, send: Send) -> None:
    for stage in ("startup", "shutdown"):
        await receive()
        await send({"type": f"lifespan.{stage}.complete"})


def build_proxy(settings: Settings, reload_settings: Callable[[], Settings] | None = None) -> ASGIApp:
    return Runtime(settings)
