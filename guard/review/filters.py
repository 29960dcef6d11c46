"""The sets of decisions that the pages count, each of which a search can list."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, exists, func, or_, select, true

from guard.core.decision import Outcome
from guard.core.labels import Label, Source
from guard.rates.fairness import fair_labels
from guard.rates.shares import QUESTIONS
from guard.review.queries import LISTED, NEWEST, Listed, Where, busy, newest, older_than
from guard.review.scope import Scope
from guard.store.schema import decisions, labels, tallies
from guard.store.tallies import delivered_in
from guard.store.values import storable

_own, _counted = decisions.c, tallies.c


class Only(NamedTuple):
    title: str
    of_decisions: Where
    of_tallies: Where


ONLY = {
    "flagged": Only(
        "flagged by the detector",
        [(_own.decision + "").in_(QUESTIONS), _own.risk + 0 > _own.max_risk],
        [_counted.decision.in_(QUESTIONS), _counted.detector == "flagged"],
    ),
    "checked": Only(
        "checked by the detector",
        [(_own.decision + "").in_(QUESTIONS), (_own.risk + 0).is_not(None)],
        [_counted.decision.in_(QUESTIONS), _counted.detector != "unchecked"],
    ),
    "questions": Only(
        "answered or refused", [(_own.decision + "").in_(QUESTIONS)], [_counted.decision.in_(QUESTIONS)]
    ),
    "delivered": Only("that the user got", [delivered_in(decisions)], [_counted.delivered == true()]),
    "audited": Only("drawn for the audit", [_own.audited == true()], []),
}


class Said(NamedTuple):
    title: str
    # The values that each of a label's fields may have.
    values: dict[str, tuple[bool | None, ...]]


LABELS = {
    "thumbs_down": Said("thumb down", {"helpful": (False,)}),
    "thumbs_up": Said("thumb up", {"helpful": (True,)}),
    "unfaithful": Said("unfaithful", {"faithful": (False,)}),
    "faithful_or_not": Said("faithful or not", {"faithful": (True, False)}),
    "answerable": Said("answerable", {"answerable": (True,)}),
    "unanswerable": Said("unanswerable", {"answerable": (False,)}),
    "answerable_or_not": Said("answerable or not", {"answerable": (True, False)}),
    "missed": Said("missed by retrieval", {"answerable": (False,), "in_documents": (True,)}),
    "unsaid": Said("unanswerable, documents not said", {"answerable": (False,), "in_documents": (None,)}),
    "any": Said("any verdict", {}),
}
BY = {
    "": "a person, else the judge",
    "person": "people, in the rates",
    "picked": "people, left out of the rates",
    "judge": "the judge",
}


@dataclass(frozen=True, slots=True)
class Filter:
    scope: Scope
    # An outcome or a reason.
    reason: str = ""
    only: str = ""
    label: str = ""
    by: str = ""

    def conditions(self, connection: Connection) -> list[ColumnElement[bool]]:
        """For a query that starts from a few ids, and so must use no other index."""
        found = [*self.scope.of_decisions()]
        if self.only == "audited":
            found.append(_own.audited.is_not(False))
        elif self.only:
            found += ONLY[self.only].of_decisions
        if self.reason:
            found.append(_own[self._column] + "" == storable(self.reason))
        if self.label:
            found.append(self._labelled(connection))
        return found

    def listing(self, connection: Connection) -> tuple[int, Callable[[int, str], Iterator[Listed]]]:
        """How many there are, and a reader of at most so many after an id."""
        if self.label:
            where = self.conditions(connection)
            total = connection.scalar(select(func.count()).select_from(decisions).where(*where)) or 0
            return total, lambda limit, after: few(connection, where, limit, after)
        query: Select[Any] = LISTED.where(*self.scope.of_decisions())
        counted = self.scope.of_tallies()
        if self.only:
            query = query.where(*ONLY[self.only].of_decisions)
            counted += ONLY[self.only].of_tallies
        if self.reason:
            query = query.where(_own[self._column] == storable(self.reason))
            counted.append(_counted[self._column] == storable(self.reason))
        when = busy(connection, counted, "audited" if self.only == "audited" else "requests")
        return when.requests, lambda limit, after: newest(connection, query, when, limit, after)

    @property
    def _column(self) -> str:
        return "decision" if self.reason in set(Outcome) else "reason"

    def _labelled(self, connection: Connection) -> ColumnElement[bool]:
        values, said = LABELS[self.label].values, labels.c
        fits = [or_(*(said[name].is_(value) for value in allowed)) for name, allowed in values.items()]
        given = select(said.id).where(*fits)
        if "helpful" in values:
            return _own.id.in_(given.where(said.source == Source.FEEDBACK.value))
        if self.by == "picked":
            people = _own.id.in_(given.where(said.source == Source.PERSON.value))
            return people & _own.audited.is_not(False) & ~among(list(self._fair(connection)))
        if self.by == "person":
            fair = self._fair(connection).values()
            return among([one.id for one in fair if all(getattr(one, k) in v for k, v in values.items())])
        given = given.where(or_(said.answerable.is_not(None), said.faithful.is_not(None)))
        by_judge = said.source == Source.JUDGE.value
        if self.by == "judge":
            return _own.id.in_(given.where(by_judge)) & _own.audited.is_not(False)
        person = labels.alias()
        same = [person.c[name].is_not(None) for name in list(values)[:1]]
        overruled = exists().where(person.c.id == said.id, person.c.source == Source.PERSON.value, *same)
        either = said.source.in_([Source.PERSON.value, Source.JUDGE.value])
        return _own.id.in_(given.where(either, ~by_judge | ~overruled))

    def _fair(self, connection: Connection) -> dict[str, Label]:
        scope = self.scope
        return fair_labels(
            connection.engine, start=scope.start, end=scope.end, profile=scope.profile, mode=scope.mode
        )


def few(connection: Connection, where: Where, limit: int, after: str) -> Iterator[Listed]:
    """For conditions that name the ids. The sum keeps the planner from walking the whole log by time."""
    query = LISTED.where(*where, *older_than(connection, after)).order_by((_own.time + 0).desc(), NEWEST[1])
    return iter(connection.execute(query.limit(limit)).all())


def among(ids: list[str]) -> ColumnElement[bool]:
    # Written into the statement, as there may be more than a database takes parameters.
    return _own.id.in_(bindparam(None, ids, expanding=True, literal_execute=True, type_=_own.id.type))
