"""What the pages read. Each query follows an index and stops at a limit, so a long log costs no more."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, Engine, Row, exists, func, or_, select

from guard.core.decision import Outcome
from guard.core.labels import Source
from guard.store.records import storable
from guard.store.schema import decisions, labels, texts

PAGE = 25
# The most decisions that one text search reads.
SCAN = 5000
QUEUE_COUNT_LIMIT = 500

Listed: TypeAlias = "Row[*tuple[Any, ...]]"
_SHOWN = [decisions.c[name] for name in ("id", "time", "profile", "mode", "decision", "reason", "risk")]
_LISTED = select(*_SHOWN, decisions.c.max_risk, texts.c.question, texts.c.answer).outerjoin(texts)
_NEWEST = (decisions.c.time.desc(), decisions.c.id.desc())


@dataclass(frozen=True)
class Found:
    rows: Sequence[Listed]
    # The id that the next page starts after; None at the end of the log.
    after: str | None = None
    # The search stopped at SCAN, with its page not yet full.
    cut_short: bool = False


def queue(engine: Engine, since: float, after: str = "") -> list[str]:
    """The audited requests that await a person, newest first: an order that their content cannot change."""
    done = exists().where(
        labels.c.id == decisions.c.id, labels.c.source == Source.PERSON.value, labels.c.queued
    )
    with engine.connect() as connection:
        oldest_text = connection.scalar(select(func.min(texts.c.time)))
        if oldest_text is None:
            return []
        has_text = exists().where(texts.c.id == decisions.c.id, texts.c.question.is_not(None))
        drawn = (decisions.c.audited == True, decisions.c.time >= max(since, oldest_text))  # noqa: E712
        query = select(decisions.c.id).where(*drawn, has_text, ~done, *_older(engine, after))
        return list(connection.scalars(query.order_by(*_NEWEST).limit(QUEUE_COUNT_LIMIT)))


def search(engine: Engine, words: str, reason: str, after: str = "", before: float | None = None) -> Found:
    """`reason` may be an outcome too. Every word must be in the question or the answer, in any case."""
    query = _LISTED.where(*_older(engine, after)).order_by(*_NEWEST)
    if reason:
        column = decisions.c.decision if reason in set(Outcome) else decisions.c.reason
        query = query.where(column == storable(reason))
    if before is not None:
        query = query.where(decisions.c.time < before)
    # Matched here, as SQLite folds the case of ASCII only.
    wanted = set(words.casefold().split())
    rows: list[Listed] = []
    with engine.connect() as connection:
        query = query.limit(SCAN + 1 if wanted else PAGE + 1).execution_options(yield_per=200)
        with connection.execute(query) as result:
            last = None
            for read, row in enumerate(result):
                if len(rows) == PAGE or read == SCAN:
                    return Found(rows, last, cut_short=len(rows) < PAGE)
                text, last = f"{row.question or ''}\n{row.answer or ''}".casefold(), row.id
                if all(word in text for word in wanted):
                    rows.append(row)
    return Found(rows)


def worst(engine: Engine, outcome: str, since: float, page: int) -> Sequence[Listed]:
    """One row more than a page, when there is a next page."""
    # The sum keeps the planner on the index by risk; the one by time would need a sort of the whole window.
    recent = decisions.c.time + 0 >= since
    query = _LISTED.where(decisions.c.decision == outcome, decisions.c.risk.is_not(None), recent)
    query = query.order_by(decisions.c.risk.desc(), decisions.c.time.desc())
    with engine.connect() as connection:
        return connection.execute(query.offset((page - 1) * PAGE).limit(PAGE + 1)).all()


def unanswered(engine: Engine, since: float, limit: int) -> Sequence[Listed]:
    query = _LISTED.where(decisions.c.decision == Outcome.ABSTAIN.value, decisions.c.time >= since)
    with engine.connect() as connection:
        return [row for row in connection.execute(query.order_by(*_NEWEST).limit(limit)) if row.question]


def _older(engine: Engine, id: str) -> list[ColumnElement[bool]]:
    if not id:
        return []
    with engine.connect() as connection:
        time = connection.scalar(select(decisions.c.time).where(decisions.c.id == storable(id)))
    if time is None:
        return []
    return [decisions.c.time <= time, or_(decisions.c.time < time, decisions.c.id < id)]
