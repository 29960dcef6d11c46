"""A part of the log, with its labels."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Engine, exists

from guard.core.labels import Label, Source
from guard.core.record import Record
from guard.store.labels import read_labels
from guard.store.records import record_batches
from guard.store.schema import decisions, labels


@dataclass(frozen=True, slots=True)
class Selection:
    since: float | None = None
    until: float | None = None
    profile: str | None = None
    audited: bool = False
    # By a person.
    labelled: bool = False

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        # Adding 0 hides the indexes, so that each batch walks on by id and never sorts the whole selection.
        if self.since is not None:
            yield decisions.c.time + 0 >= self.since
        if self.until is not None:
            yield decisions.c.time + 0 < self.until
        if self.profile:
            yield decisions.c.profile + "" == self.profile
        if self.audited:
            yield decisions.c.audited.is_not(False)
        if self.labelled:
            yield has_label(Source.PERSON)


def has_label(*sources: Source) -> ColumnElement[bool]:
    return exists().where(labels.c.id == decisions.c.id, labels.c.source.in_([s.value for s in sources]))


def labelled_records(
    engine: Engine, which: Selection, *more: ColumnElement[bool]
) -> Iterator[tuple[Record, dict[Source, Label]]]:
    """Oldest first, in flat memory."""
    for batch in record_batches(engine, *which.conditions(), *more, size=200):
        found = read_labels(engine, [record.id for record in batch])
        yield from ((record, found[record.id]) for record in batch)
