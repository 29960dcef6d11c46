"""Labels, written and read."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, Engine, select

from guard.core.errors import InputError
from guard.core.labels import VERDICTS, Label, Source
from guard.store.database import durably, upsert
from guard.store.schema import decisions, label_history, labels
from guard.store.secrets import without_secrets
from guard.store.values import storable

_SAID = (*VERDICTS, "note")


@dataclass(frozen=True, slots=True)
class Entry:
    """One label as a person gave it. None: not said."""

    # None where nobody was signed in by name.
    author: str | None
    answerable: bool | None
    in_documents: bool | None
    faithful: bool | None
    note: str | None
    queued: bool
    # False for a second opinion, which left an earlier label as it was.
    stands: bool
    time: float


def write_labels(engine: Engine, given: Sequence[Label], author: str | None = None) -> None:
    """All of them or none, on disk before this returns. What a label leaves unsaid stays as it was."""
    with durably(engine) as connection:
        for label in given:
            _hold(connection, label.id)
            _write(connection, label, author, {})


def write_unless_changed(engine: Engine, label: Label, author: str | None, seen: float | None) -> bool:
    """`seen` is the time of the person's label that the author had before them, if there was one.

    Where another has come since, what that says stands, and this one only fills its gaps. False if the
    two differ. Either way this one is kept in the history.
    """
    with durably(engine) as connection:
        _hold(connection, label.id)
        own = (labels.c.id == storable(label.id), labels.c.source == label.source.value)
        earlier = connection.execute(select(labels).where(*own)).mappings().first()
        unseen = {} if earlier is None or earlier["time"] == seen else dict(earlier)
        return _write(connection, label, author, unseen)


def read_labels(engine: Engine, ids: Sequence[str]) -> dict[str, dict[Source, Label]]:
    """By decision, then by source. Give at most a few thousand ids."""
    found: dict[str, dict[Source, Label]] = {id: {} for id in ids}
    with engine.connect() as connection:
        for row in connection.execute(select(labels).where(labels.c.id.in_(storable(ids)))).mappings():
            label = _label(dict(row))
            found[label.id][label.source] = label
    return found


def read_history(engine: Engine, id: str) -> list[Entry]:
    """People's labels on one decision, oldest first."""
    own = label_history.c
    query = select(*(own[name] for name in Entry.__slots__)).where(own.id == storable(id))
    with engine.connect() as connection:
        return [Entry(*row) for row in connection.execute(query.order_by(own.number))]


def unknown_ids(engine: Engine, ids: Sequence[str]) -> set[str]:
    with engine.connect() as connection:
        return {id for id in ids if not connection.scalar(select(1).where(decisions.c.id == storable(id)))}


def _hold(connection: Connection, id: str) -> None:
    """Two people's labels on one decision take turns."""
    if not connection.scalar(select(decisions.c.id).where(decisions.c.id == storable(id)).with_for_update()):
        raise InputError(f'No decision has the id "{id[:80]}".')


def _write(connection: Connection, label: Label, author: str | None, unseen: dict[str, Any]) -> bool:
    row = storable({key: value for key, value in asdict(label).items() if value is not None})
    if "note" in row:
        row["note"] = without_secrets(row["note"])
    kept = [key for key in _SAID if key in row and unseen.get(key) not in (None, "", row[key])]
    changes = {key: value for key, value in row.items() if key not in kept and (key != "queued" or value)}
    statement = upsert(connection, labels).values(row)
    connection.execute(statement.on_conflict_do_update(index_elements=["id", "source"], set_=changes))
    if label.source == Source.PERSON:
        entry = {key: value for key, value in row.items() if key in label_history.c}
        connection.execute(label_history.insert().values(**entry, author=storable(author), stands=not kept))
    return not kept


def _label(row: dict[str, Any]) -> Label:
    row["source"] = Source(row["source"])
    return Label(**row)
