"""A browser hides a reply without CORS headers, so the guard's own replies borrow the upstream's."""

import asyncio
from collections.abc import MutableMapping
from contextlib import suppress

from cachetools import TTLCache
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Scope

from guard.wire.headers import OURS, copied

_BORROWED = ("access-control-allow-origin", "access-control-allow-credentials")
_SECONDS = 2


class Cors:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._known: MutableMapping[tuple[str, str], dict[str, str]] = TTLCache(maxsize=1024, ttl=300)

    async def add(self, scope: Scope, headers: MutableHeaders, *, own: bool) -> None:
        """`own` says that the upstream had no part in this reply. Only the upstream allows an origin."""
        origin = Headers(scope=scope).get("origin")
        if origin and own:
            headers.update(await self._allowed(scope, origin))
        if origin and _BORROWED[0] in headers:
            headers.append("access-control-expose-headers", ", ".join(OURS))

    async def _allowed(self, scope: Scope, origin: str) -> dict[str, str]:
        key = (scope["path"], origin)
        if key not in self._known:
            # An upstream that is down has allowed nothing.
            with suppress(Exception):
                self._known[key] = await asyncio.wait_for(self._preflight(scope, origin), _SECONDS)
        return self._known.get(key, {})

    async def _preflight(self, scope: Scope, origin: str) -> dict[str, str]:
        found: dict[str, str] = {}
        unsent = [{"type": "http.request", "body": b""}]

        async def receive() -> Message:
            return unsent.pop() if unsent else await asyncio.Future[Message]()

        async def send(message: Message) -> None:
            given = copied(message.get("headers", ()))
            found.update((name, given[name]) for name in _BORROWED if name in given)

        asked = MutableHeaders({"host": Headers(scope=scope).get("host", ""), "origin": origin})
        asked["access-control-request-method"] = scope["method"]
        await self._app({**scope, "method": "OPTIONS", "headers": asked.raw}, receive, send)
        return found and found | {"vary": "origin"}
