"""Who may read the users' text on the admin port."""

import secrets
from ipaddress import ip_address

from fastapi import HTTPException, Request

from guard.core.settings import Admin


def authorise(admin: Admin, request: Request) -> None:
    if admin.token:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        expected = admin.token.get_secret_value().strip().encode()
        # Starlette reads header bytes as Latin-1.
        same = secrets.compare_digest(given.strip().encode("latin-1"), expected)
        if not (expected and same and scheme.lower() == "bearer"):
            message = 'Send admin.token in the header "Authorization: Bearer TOKEN".'
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    # The Host header counts too: a web page can point a name of its own at 127.0.0.1.
    elif not (_is_loopback(admin.host) and _is_loopback(request.url.hostname or "")):
        raise HTTPException(403, "Off loopback this route needs a token. Set admin.token.")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
