"""Who read or deleted what."""

import getpass
import time
from dataclasses import asdict, dataclass, field

from sqlalchemy import Engine, select

from guard.store.schema import accesses
from guard.store.values import storable

KEPT_DAYS = 400
_MAX_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class Access:
    person: str
    action: str
    # A decision's id, a page's name or a user's digest: never the users' text.
    target: str
    address: str | None = None
    time: float = field(default_factory=time.time)


def note_access(engine: Engine, access: Access) -> None:
    """Call it first, so that what cannot be noted is not done."""
    row = {
        key: value[:_MAX_CHARACTERS] if isinstance(value, str) else value
        for key, value in asdict(access).items()
    }
    with engine.begin() as connection:
        connection.execute(accesses.insert(), storable(row))


def at_the_terminal() -> str:
    """The author of what a command does."""
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):
        # A container may run under a number that has no name.
        return "(command line)"


def read_accesses(engine: Engine, target: str, before: int | None, limit: int) -> dict[int, Access]:
    """Newest first, by their number."""
    own = accesses.c
    query = select(own.number, *(own[name] for name in Access.__slots__))
    if target:
        query = query.where(own.target == storable(target))
    if before is not None:
        query = query.where(own.number < before)
    with engine.connect() as connection:
        rows = connection.execute(query.order_by(own.number.desc()).limit(limit))
        return {number: Access(*rest) for number, *rest in rows}


def was_noted(engine: Engine, action: str, target: str) -> bool:
    query = select(accesses.c.number).where(accesses.c.target == target, accesses.c.action == action)
    with engine.connect() as connection:
        return connection.scalar(query.limit(1)) is not None
