"""Reads what the rates rest on. The cost follows the labels and the span's hours, not the decisions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Engine, Integer, Table, case, cast, func, select

from guard.core.labels import Label, Source
from guard.rates.fairness import fair_labels, in_audit
from guard.rates.population import Tally
from guard.rates.shares import Cell
from guard.store.schema import decisions, labels, tallies
from guard.store.tallies import HOUR, delivered_in

DAY = 24 * HOUR
_GUESSED = ("answerable", "faithful")


class Judged(NamedTuple):
    """Audited requests of one day that are alike, with the judge's verdicts."""

    day: int
    cell: Cell
    chance: float
    guesses: Mapping[str, bool]
    rows: int


class Labelled(NamedTuple):
    """An audited request that a person labelled."""

    day: int
    cell: Cell
    chance: float
    guesses: Mapping[str, bool]
    # None where it may have been picked out.
    label: Label | None


class Thumbs(NamedTuple):
    day: int
    helpful: bool
    rows: int


@dataclass(frozen=True, slots=True)
class Traffic:
    """One profile in one mode, between two whole hours."""

    profile: str
    mode: str
    start: float
    end: float
    tallies: list[Tally] = field(default_factory=list)
    judged: list[Judged] = field(default_factory=list)
    labelled: list[Labelled] = field(default_factory=list)
    thumbs: list[Thumbs] = field(default_factory=list)

    def between(self, start: float, end: float) -> "Traffic":
        """Each end is a UTC midnight, or lies at or beyond this span's own."""
        hours, days = range(int(start // HOUR), int(end // HOUR)), range(int(start // DAY), -int(-end // DAY))
        return replace(
            self,
            start=max(start, self.start),
            end=min(end, self.end),
            tallies=[one for one in self.tallies if one.hour in hours],
            judged=[one for one in self.judged if one.day in days],
            labelled=[one for one in self.labelled if one.day in days],
            thumbs=[one for one in self.thumbs if one.day in days],
        )


def read_traffic(
    engine: Engine, start: float, end: float, profile: str | None = None, mode: str | None = None
) -> list[Traffic]:
    """One for each profile and mode that had requests."""

    def chosen(table: Table) -> list[ColumnElement[bool]]:
        given = {"profile": profile, "mode": mode}
        # The concatenation hides the index by profile: a join must start from the labels, which are few.
        return [table.c[key] + "" == value for key, value in given.items() if value]

    bots: dict[tuple[str, str], Traffic] = {}
    fair = fair_labels(engine, start=start, end=end, profile=profile, mode=mode)
    with engine.connect() as connection:
        keys = [tallies.c[name] for name in ("profile", "mode", "hour", *Cell._fields)]
        counts = (
            select(*keys, func.sum(tallies.c.requests), func.sum(tallies.c.audited))
            .where(tallies.c.hour.between(int(start // HOUR), int(end // HOUR) - 1), tallies.c.requests > 0)
            .where(*chosen(tallies))
            .group_by(*keys)
        )
        for name, kind, hour, *cell, requests, audited in connection.execute(counts):
            if (name, kind) not in bots:
                bots[name, kind] = Traffic(name, kind, start, end)
            bots[name, kind].tallies.append(Tally(hour, Cell(*cell), requests, audited))

        audit = [*in_audit(start, end), decisions.c.audit_chance > 0, *chosen(decisions)]
        for row in _judged(connection, audit):
            if (bot := bots.get((row.profile, row.mode))) and (guesses := _guesses(row)):
                bot.judged.append(Judged(row.day, _cell(row), row.audit_chance, guesses, row.rows))
        for row in _labelled(connection, audit):
            if bot := bots.get((row.profile, row.mode)):
                label = fair.get(row.id)
                bot.labelled.append(Labelled(row.day, _cell(row), row.audit_chance, _guesses(row), label))
        for row in _thumbs(connection, start, [*in_audit(start, end)[1:], *chosen(decisions)]):
            if bot := bots.get((row.profile, row.mode)):
                bot.thumbs.append(Thumbs(row.day, row.helpful, row.rows))
    return [bots[key] for key in sorted(bots)]


def _judged(connection: Connection, audit: list[ColumnElement[bool]]) -> Iterator[Any]:
    said = (labels.c[verdict] for verdict in _GUESSED)
    query = select(*_kind(connection), *said).select_from(labels).join(decisions)
    return _counted(connection, query.where(labels.c.source == Source.JUDGE.value, *audit).subquery())


def _labelled(connection: Connection, audit: list[ColumnElement[bool]]) -> list[Any]:
    judge = labels.alias()
    query = (
        select(decisions.c.id, *_kind(connection), *(judge.c[verdict] for verdict in _GUESSED))
        .select_from(labels.join(decisions))
        .outerjoin(judge, (judge.c.id == labels.c.id) & (judge.c.source == Source.JUDGE.value))
        .where(labels.c.source == Source.PERSON.value, *audit)
    )
    return sorted(connection.execute(query), key=lambda row: str(row.id))


def _thumbs(connection: Connection, start: float, where: list[ColumnElement[bool]]) -> Iterator[Any]:
    query = select(*_kind(connection)[:3], labels.c.helpful).select_from(labels).join(decisions)
    given = labels.c.source == Source.FEEDBACK.value, labels.c.time >= start, labels.c.helpful.is_not(None)
    return _counted(connection, query.where(*given, *where).subquery())


def _counted(connection: Connection, each: Any) -> Iterator[Any]:
    """Ordered, so that every replica adds the same numbers up in the same order."""
    query = select(each, func.count().label("rows")).group_by(*each.c).order_by(*each.c)
    return iter(connection.execute(query))


def _kind(connection: Connection) -> list[ColumnElement[Any]]:
    own = decisions.c
    days = own.time / DAY
    # PostgreSQL's cast rounds, and not every SQLite has floor.
    day = cast(func.floor(days) if connection.dialect.name == "postgresql" else days, Integer)
    detector = case((own.risk.is_(None), "unchecked"), (own.risk > own.max_risk, "flagged"), else_="clear")
    stratum = own.decision, own.reason, detector.label("detector"), delivered_in(decisions).label("delivered")
    return [own.profile, own.mode, day.label("day"), *stratum, own.audit_chance]


def _cell(row: Any) -> Cell:
    return Cell(row.decision, row.reason or "", row.detector, bool(row.delivered))


def _guesses(row: Any) -> dict[str, bool]:
    return {verdict: guess for verdict in _GUESSED if (guess := getattr(row, verdict)) is not None}
