"""Which requests are guarded, in any spelling, and where each goes."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from guard.core.settings import Settings
from guard.wire.app import AppDialect
from guard.wire.dialect import Dialect
from guard.wire.dialects import dialect_at
from guard.wire.presets import with_preset

_DOT_SEGMENT = re.compile(r"(?<=/)(?:\.|%2e){1,2}(?=/|$)", re.I)


def canonical(path: str) -> str:
    """The one form of all the spellings that some framework takes for the same route."""
    for _ in range(3):
        path = unquote(path)
    parts = (part.partition(";")[0].strip() for part in path.replace("\\", "/").casefold().split("/"))
    return posixpath.normpath("/" + "/".join(filter(None, parts))).rstrip(".")


def joined(base_url: str | None, path: str) -> str:
    """The path at the upstream. No request can climb out of the upstream URL's own path."""
    if _DOT_SEGMENT.search(path):
        path = posixpath.normpath("/" + _DOT_SEGMENT.sub(lambda dots: unquote(dots[0]), path).lstrip("/"))
    base = _base_path(base_url or "")
    if base.endswith("/v1") and (path + "/").startswith("/v1/"):
        path = path[3:]
    return base + path if path.startswith("/") or not path else f"{base}/{path}"


def dialect_for(method: str, path: str, settings: Settings) -> Dialect | None:
    if settings.sees_prompts:
        return dialect_at(canonical(joined(settings.upstream.url, path))) if method == "POST" else None
    if method in ("OPTIONS", "HEAD"):
        return None
    base = settings.upstream.url
    asked = {canonical(path), canonical(joined(base, path)), canonical(joined(base, canonical(path)))}
    routes = {form for route in with_preset(settings.app).routes for form in _patterns(base, route)}
    # Rails and others take /chat.json for /chat.
    asked |= {form.removesuffix(".json") for form in asked}
    return AppDialect(settings.app) if any(fnmatchcase(a, r) for a in asked for r in routes) else None


def is_among(path: str, routes: tuple[str, ...]) -> bool:
    return any(fnmatchcase(canonical(path), _patterns(None, route)[0]) for route in routes)


@lru_cache(maxsize=256)
def _base_path(base_url: str) -> str:
    return urlsplit(base_url).path.rstrip("/")


@lru_cache(maxsize=256)
def _patterns(base_url: str | None, route: str) -> tuple[str, str]:
    route = canonical(re.sub(r"\{[^/{}]*\}", "*", route))
    return route, canonical(joined(base_url, route))
