"""Who is asking on the admin port, and what they may do."""

import hmac
from dataclasses import dataclass
from ipaddress import IPv6Address, ip_address
from typing import Any

from fastapi import Depends, HTTPException, Request
from pydantic import SecretStr

from guard.core.settings import Admin
from guard.review.sessions import COOKIE, Session, read_session, secret_of
from guard.store.accesses import Access, note_access

MAX_NAME = 200
_MAY = {
    "viewer": {"read"},
    "labeller": {"read", "label", "send feedback"},
    "admin": {"read", "label", "send feedback", "delete", "see who read"},
    "app": {"send feedback"},
}


@dataclass(frozen=True, slots=True)
class Person:
    # None where nobody is named: on loopback, or with the token alone.
    name: str | None
    role: str
    # How they were let in: `proxy`, `token` or `loopback`.
    by: str
    session: Session | None = None

    def may(self, action: str) -> bool:
        return action in _MAY[self.role]

    @property
    def author(self) -> str | None:
        """Anyone with the token may give any name, so it cannot pass for one that the proxy vouches for."""
        return f"{self.name} (token)" if self.name and self.by == "token" else self.name


def needs(action: str) -> Any:
    """A route's dependency. It leaves the person in `request.state`."""

    def allowed(request: Request) -> None:
        refuse_other_sites(request)
        person = request.state.person = identify(request)
        if not person.may(action):
            who = "admin.feedback_token" if person.role == "app" else f"the role {person.role}"
            raise HTTPException(403, f"With {who} you may not {action}. Roles are set in admin.roles.")

    return Depends(allowed)


def identify(request: Request) -> Person:
    admin: Admin = request.state.settings.admin
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    # Starlette reads header bytes as Latin-1.
    bearer = given.encode("latin-1") if scheme.lower() == "bearer" else b""
    if is_token(admin.feedback_token, bearer):
        return Person(None, "app", "token")
    if is_token(admin.token, bearer):
        return Person(None, "admin", "token")
    if person := _vouched_for(admin, request):
        return person
    if admin.token:
        if session := read_session(request.app.state.engine, admin, request.cookies.get(COOKIE, "")):
            return Person(session.name or None, "admin", "token", session)
        message = 'Send admin.token in the header "Authorization: Bearer TOKEN".'
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    if admin.user_header:
        raise HTTPException(
            403,
            f"Sign in through your proxy. The header {admin.user_header} names you, and is believed only "
            f"from admin.trusted_proxies. This request came from {_peer(request)}.",
        )
    # The Host header counts too: a web page can point a name of its own at 127.0.0.1.
    if not (_is_loopback(admin.host) and _is_loopback(request.url.hostname or "")):
        raise HTTPException(403, "Off loopback this route needs a token. Set admin.token.")
    return Person(None, "admin", "loopback")


def note(request: Request, action: str, target: str) -> None:
    person: Person = request.state.person
    access = Access(person.author or f"({person.by})", action, target, _peer(request))
    note_access(request.app.state.engine, access)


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
        raise OtherSite(403, "A page from another site cannot change the log. Use the review page itself.")


class OtherSite(HTTPException):
    """Its form must never be offered for sending again."""


def is_token(token: SecretStr | None, given: bytes) -> bool:
    return bool(secret_of(token)) and hmac.compare_digest(given.strip(), secret_of(token))


def _vouched_for(admin: Admin, request: Request) -> Person | None:
    if not admin.user_header or not _is_trusted(admin, _peer(request)):
        return None
    name = _single(request, admin.user_header)
    if not name:
        return None
    listed = {key.casefold(): role for key, role in admin.roles.items()}
    groups = _single(request, admin.groups_header).casefold().split(",") if admin.groups_header else []
    named = [listed.get(f"group:{group.strip()}") for group in groups]
    by_group = next((role for role in ("admin", "labeller", "viewer") if role in named), None)
    own = None if name.casefold().startswith("group:") else listed.get(name.casefold())
    if role := own or by_group or admin.default_role:
        return Person(name[:MAX_NAME], role, "proxy")
    raise HTTPException(403, f"{name[:MAX_NAME]} has no role here. Roles are set in admin.roles.")


def _single(request: Request, header: str) -> str:
    values = request.headers.getlist(header)
    if len(values) > 1:
        raise HTTPException(400, f"{header} came twice. Have the proxy replace it, and not add to it.")
    return "".join(values).encode("latin-1").decode(errors="replace").strip()


def _peer(request: Request) -> str:
    """The socket's other end. No forwarding header is read."""
    return request.client.host if request.client else "an unknown address"


def _is_trusted(admin: Admin, peer: str) -> bool:
    try:
        address = ip_address(peer)
    except ValueError:
        return False
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    return any(address in network for network in admin.trusted_proxies)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
