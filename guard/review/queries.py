"""What the lists read. Each query follows an index and stops at a limit, so a long log costs no more."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, Connection, Engine, Row, Select, exists, func, or_, select, true

from guard.core.decision import Outcome, Reason
from guard.core.labels import Source
from guard.review.scope import Scope
from guard.store.schema import decisions, labels, tallies, texts
from guard.store.tallies import HOUR
from guard.store.values import storable

PAGE = 25
QUEUE_COUNT_LIMIT = 500
# A failed quote or claim says that the model slipped, and nothing of what the documents lack.
GAPS = (Reason.NO_CONTEXT, Reason.LOW_RELEVANCE, Reason.MODEL_ABSTAINED)
# Fewer decisions than this are quicker to sort than to look for in the order of their risk.
_SORTABLE = 5000

Listed: TypeAlias = "Row[*tuple[Any, ...]]"
Where: TypeAlias = Sequence[ColumnElement[bool]]
_SHOWN = ("id", "time", "profile", "mode", "decision", "reason", "risk", "max_risk", "partial")
LISTED = select(
    *(decisions.c[name] for name in _SHOWN),
    decisions.c.findings["declined"].as_boolean().label("declined"),
    decisions.c.findings["mend"]["kind"].as_string().label("mend"),
    texts.c.question,
    texts.c.answer,
).outerjoin(texts)
NEWEST = (decisions.c.time.desc(), decisions.c.id.desc())


@dataclass(frozen=True, slots=True)
class Busy:
    """When the tallies say that some kind of request came, so that no other hour need be read."""

    # From and until, newest first.
    spans: list[tuple[int, int]]
    requests: int


def busy(connection: Connection, where: Where, counted: str = "requests") -> Busy:
    total = func.sum(tallies.c[counted])
    query = select(tallies.c.hour, total).where(*where).group_by(tallies.c.hour).having(total > 0)
    spans: list[tuple[int, int]] = []
    requests = 0
    for hour, count in connection.execute(query.order_by(tallies.c.hour.desc())):
        end = spans.pop()[1] if spans and spans[-1][0] == (hour + 1) * HOUR else (hour + 1) * HOUR
        spans.append((hour * HOUR, end))
        requests += count
    return Busy(spans, requests)


def newest(
    connection: Connection, query: Select[Any], when: Busy, limit: int, after: str = ""
) -> Iterator[Listed]:
    """Those older than the decision `after`, if one is given."""
    before, older = _older(connection, after)
    for start, end in when.spans:
        if limit and start <= before:
            # One bound on each side, as SQLite's index takes only the first.
            upper = decisions.c.time < end if end <= before else decisions.c.time <= before
            part = query.where(decisions.c.time >= start, upper, *older).order_by(*NEWEST).limit(limit)
            with connection.execute(part, execution_options={"yield_per": 200}) as rows:
                for row in rows:
                    limit -= 1
                    yield row


def older_than(connection: Connection, after: str) -> Where:
    return _older(connection, after)[1]


def queue(engine: Engine, scope: Scope, after: str = "") -> list[str]:
    """The audited requests that await a person, newest first: an order that their content cannot change."""
    done = exists().where(
        labels.c.id == decisions.c.id, labels.c.source == Source.PERSON.value, labels.c.queued
    )
    has_text = exists().where(texts.c.id == decisions.c.id, texts.c.question.is_not(None))
    query = select(decisions.c.id).where(
        decisions.c.audited == true(), *scope.of_decisions(), has_text, ~done
    )
    with engine.connect() as connection:
        oldest_text = connection.scalar(select(func.min(texts.c.time)))
        if oldest_text is None:
            return []
        when = busy(connection, [*scope.of_tallies(), tallies.c.hour >= int(oldest_text // HOUR)], "audited")
        return [row.id for row in newest(connection, query, when, QUEUE_COUNT_LIMIT, after)]


def worst(engine: Engine, scope: Scope, outcome: str, page: int) -> Sequence[Listed]:
    """One row more than a page, when there is a next page."""
    own = decisions.c
    query = LISTED.where(own.decision == outcome, *scope.of_decisions())
    checked = tallies.c.detector != "unchecked"
    with engine.connect() as connection:
        when = busy(connection, [*scope.of_tallies(), tallies.c.decision == outcome, checked])
        if not when.requests:
            return []
        if when.requests < _SORTABLE:
            # The sum hides the index by risk.
            query = query.where(own.time >= when.spans[-1][0], own.time < when.spans[0][1])
            risk = own.risk + 0
        else:
            risk = own.risk
        query = query.where(risk.is_not(None)).order_by(risk.desc(), own.time.desc())
        return connection.execute(query.offset((page - 1) * PAGE).limit(PAGE + 1)).all()


def unanswered(engine: Engine, scope: Scope, limit: int) -> list[Listed]:
    """The newest refusals that point to a gap in the documents."""
    own, gaps = decisions.c, [reason.value for reason in GAPS]
    query = LISTED.where(own.decision == Outcome.ABSTAIN.value, (own.reason + "").in_(gaps))
    with engine.connect() as connection:
        when = busy(connection, [*scope.of_tallies(), tallies.c.reason.in_(gaps)])
        rows = newest(connection, query.where(*scope.of_decisions()), when, limit)
        return [row for row in rows if row.question and row.question.strip()]


def _older(connection: Connection, id: str) -> tuple[float, Where]:
    own = decisions.c
    time = connection.scalar(select(own.time).where(own.id == storable(id))) if id else None
    if time is None:
        return float("inf"), []
    return time, [own.time + 0 <= time, or_(own.time + 0 < time, own.id + "" < id)]
