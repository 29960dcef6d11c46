"""Who may read the users' text on the admin port, and who may change anything."""

import hmac
import time
from ipaddress import ip_address

from fastapi import HTTPException, Request

from guard.core.settings import Admin

COOKIE = "guard_session"
SESSION_SECONDS = 12 * 3600


def authorise(admin: Admin, request: Request) -> None:
    if admin.token:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        # Starlette reads header bytes as Latin-1.
        bearer = scheme.lower() == "bearer" and is_token(admin, given.encode("latin-1"))
        if not (bearer or _is_session(admin, request.cookies.get(COOKIE, ""))):
            message = 'Send admin.token in the header "Authorization: Bearer TOKEN".'
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    # The Host header counts too: a web page can point a name of its own at 127.0.0.1.
    elif not (_is_loopback(admin.host) and _is_loopback(request.url.hostname or "")):
        raise HTTPException(403, "Off loopback this route needs a token. Set admin.token.")


def refuse_other_sites(request: Request) -> None:
    """Browsers say where a request came from, and pages cannot forge that. Scripts say nothing."""
    if request.method in ("GET", "HEAD"):
        return
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site:
        # Trusted over Origin, since a reverse proxy may have rewritten the Host that Origin is compared with.
        own = site == "same-origin"
    else:
        own = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not own:
        raise HTTPException(
            403, "A page from another site cannot change the log. Use the review page itself."
        )


def is_token(admin: Admin, given: bytes) -> bool:
    return bool(_secret(admin)) and hmac.compare_digest(given.strip(), _secret(admin))


def session(admin: Admin, expires: str) -> str:
    """Signed with the token: it holds on every replica, and ends when the token changes."""
    return f"{expires}.{hmac.digest(_secret(admin), f'session {expires}'.encode(), 'sha256').hex()}"


def _is_session(admin: Admin, cookie: str) -> bool:
    expires = cookie.partition(".")[0]
    signed = hmac.compare_digest(cookie.encode(), session(admin, expires).encode())
    return bool(_secret(admin)) and signed and int(expires) > time.time()


def _secret(admin: Admin) -> bytes:
    return admin.token.get_secret_value().strip().encode() if admin.token else b""


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
