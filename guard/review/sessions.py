"""A browser's sign-in. It is signed with the token, so it holds on every replica and ends with the token."""

import hmac
import secrets
import time
from dataclasses import dataclass, field

from pydantic import SecretStr
from sqlalchemy import Engine

from guard.core.settings import Admin
from guard.store.accesses import was_noted

COOKIE = "guard_session"
SESSION_SECONDS = 12 * 3600
SIGN_OUT = "sign out"


@dataclass(frozen=True, slots=True)
class Session:
    name: str
    expires: int = field(default_factory=lambda: int(time.time()) + SESSION_SECONDS)
    id: str = field(default_factory=lambda: f"session-{secrets.token_hex(8)}")


def cookie_for(admin: Admin, session: Session) -> str:
    return _signed(admin, f"{session.name.encode().hex()}.{session.expires}.{session.id}")


def read_session(engine: Engine, admin: Admin, cookie: str) -> Session | None:
    content = cookie.rpartition(".")[0]
    if not (
        secret_of(admin.token) and hmac.compare_digest(cookie.encode(), _signed(admin, content).encode())
    ):
        return None
    name, expires, id = content.split(".")
    # A copy of the cookie must not outlive signing out.
    if int(expires) < time.time() or was_noted(engine, SIGN_OUT, id):
        return None
    return Session(bytes.fromhex(name).decode(), int(expires), id)


def secret_of(token: SecretStr | None) -> bytes:
    return token.get_secret_value().strip().encode() if token else b""


def _signed(admin: Admin, content: str) -> str:
    return f"{content}.{hmac.digest(secret_of(admin.token), f'person {content}'.encode(), 'sha256').hex()}"
