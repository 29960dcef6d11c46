"""Gives each labeller a different case of the queue, on any replica."""

import time
from collections.abc import Sequence

from sqlalchemy import Engine, literal, select

from guard.store.database import upsert
from guard.store.schema import decisions, leases

SECONDS = 15 * 60


def lease_one(engine: Engine, waiting: Sequence[str], holder: str) -> str | None:
    """The one that `holder` has open, else the first that nobody has. Their other one is given up."""
    now = time.time()
    with engine.begin() as connection:
        connection.execute(leases.delete().where(leases.c.until < now))
        held = {row.id: row.holder for row in connection.execute(select(leases))}
        connection.execute(leases.delete().where(leases.c.holder == holder))
        own = (id for id in waiting if held.get(id) == holder)
        for id in (*own, *(id for id in waiting if id not in held)):
            # Selected, as the decision may have been deleted meanwhile.
            case = select(decisions.c.id, literal(holder), literal(now + SECONDS)).where(decisions.c.id == id)
            taking = upsert(connection, leases).from_select(list(leases.c), case).on_conflict_do_nothing()
            if connection.scalar(taking.returning(leases.c.id)):
                return id
    return None
