"""How an end user's id is kept, so that their records can be found again."""

from collections.abc import Callable
from hashlib import sha256

from sqlalchemy import ColumnElement

from guard.core.record import MAX_USER, user_name
from guard.store.schema import texts
from guard.store.secrets import without_secrets
from guard.store.values import storable


def digest(user: str) -> str:
    return f"sha256:{sha256(storable(user_name(user) or '').encode()).hexdigest()}"


def stored_user(user: str | None, clean: Callable[[str], str]) -> str | None:
    """One that may not be kept in clear, such as an e-mail address, is kept as its digest."""
    if user is None:
        return None
    plain: str = storable(user)
    return plain if clean(plain) == plain else digest(user)


def of_user(user: str) -> ColumnElement[bool]:
    # The first release cut a long id short, and blotted one that looked like a key.
    earlier = storable(user[:MAX_USER], without_secrets)
    forms = [storable(user_name(user)), digest(user), storable(user[:MAX_USER]), earlier]
    return texts.c.user_id.in_(forms) | (texts.c.user_alias.is_not(None) & texts.c.user_alias.in_(forms))
