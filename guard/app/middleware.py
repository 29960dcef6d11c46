"""`GuardMiddleware`: the `app` placement without a second process."""

from typing import Any

from starlette.types import ASGIApp, Receive, Scope, Send

from guard.app.library import Config, settings_from
from guard.app.runtime import Runtime
from guard.core.settings import merged
from guard.store.database import migrate


class GuardMiddleware:
    """Takes a settings file, or sections as keywords: `add_middleware(GuardMiddleware, mode="shadow")`."""

    def __init__(self, wrapped: ASGIApp, /, config: Config = None, **sections: Any) -> None:
        self.settings = settings_from(config, merged({"upstream": {"kind": "app", "url": None}}, sections))
        migrate(self.settings.store.url)
        self._runtime = Runtime(self.settings, wrapped)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._runtime(scope, receive, send)
