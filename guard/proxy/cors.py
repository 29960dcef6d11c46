"""A browser hides a reply without CORS headers, so the guard's own replies borrow the upstream's."""

import asyncio
from collections.abc import MutableMapping
from contextlib import suppress

from cachetools import TTLCache
from starlette.types import ASGIApp, Message, Scope

from guard.core.ports import Headers
from guard.wire.bodies import header

_BORROWED = (b"access-control-allow-origin", b"access-control-allow-credentials")
_EXPOSED = (b"access-control-expose-headers", b"x-guard-id, x-guard-decision, x-guard-reason")
_SECONDS = 2


class Cors:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._known: MutableMapping[tuple[str, str], Headers] = TTLCache(maxsize=1024, ttl=300)

    async def added(self, scope: Scope, headers: Headers, *, own: bool) -> Headers:
        """`own` says that the upstream had no part in this reply. Only the upstream allows an origin."""
        origin = header(scope["headers"], b"origin")
        if origin and own:
            headers = [*headers, *await self._allowed(scope, origin)]
        return [*headers, _EXPOSED] if origin and header(headers, _BORROWED[0]) else headers

    async def _allowed(self, scope: Scope, origin: str) -> Headers:
        key = (scope["path"], origin)
        if key not in self._known:
            # An upstream that is down has allowed nothing.
            with suppress(Exception):
                self._known[key] = await asyncio.wait_for(self._preflight(scope, origin), _SECONDS)
        return self._known.get(key, [])

    async def _preflight(self, scope: Scope, origin: str) -> Headers:
        found: Headers = []
        unsent = [{"type": "http.request", "body": b""}]

        async def receive() -> Message:
            return unsent.pop() if unsent else await asyncio.Future[Message]()

        async def send(message: Message) -> None:
            found.extend(pair for pair in message.get("headers", ()) if pair[0].lower() in _BORROWED)

        asked = {"host": header(scope["headers"], b"host"), "origin": origin}
        asked["access-control-request-method"] = scope["method"]
        headers = [(name.encode(), value.encode("latin-1")) for name, value in asked.items()]
        await self._app({**scope, "method": "OPTIONS", "headers": headers}, receive, send)
        return found and [*found, (b"vary", b"origin")]
