"""`GuardMiddleware`: the `app` placement without a second process."""

import sys
from pathlib import Path
from typing import Any

from starlette.types import ASGIApp, Receive, Scope, Send

from guard.core.settings import merged
from guard.runtime.library import Config, settings_from
from guard.runtime.reloading import Source
from guard.runtime.runtime import Runtime
from guard.runtime.summary import summary
from guard.runtime.upkeep import migrate_when_up


class GuardMiddleware:
    """Takes a settings file, or sections as keywords: `add_middleware(GuardMiddleware, mode="shadow")`."""

    def __init__(self, wrapped: ASGIApp, /, config: Config = None, **sections: Any) -> None:
        changes = merged({"upstream": {"kind": "app", "url": None}}, sections)
        self.settings = settings_from(config, changes)
        in_file = config is None or isinstance(config, str | Path)
        source = Source(Path(str(config)) if config else None, changes) if in_file else None
        migrate_when_up(self.settings.store.url)
        print(summary(self.settings), file=sys.stderr)
        self._runtime = Runtime(self.settings, source, wrapped)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._runtime(scope, receive, send)
