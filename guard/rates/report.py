"""Reads the rates from the log. The cost follows the labels and the window's hours, not the decisions."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from sqlalchemy import Connection, Engine, case, func, select

from guard.core.decision import Outcome
from guard.core.labels import VERDICTS, Label, Source
from guard.rates.estimates import Estimates, Rate, Table, estimate
from guard.rates.fairness import fair_labels, in_audit
from guard.rates.population import Tally, sizes
from guard.rates.shares import Cell, Seen
from guard.store.schema import decisions, labels, tallies
from guard.store.tallies import HOUR

__all__ = ["RATES", "Rate", "Rates", "Table", "read_rates", "window"]

RATES = tuple(one.name for one in fields(Estimates) if one.name != "table")
_SOURCES = (Source.PERSON, Source.JUDGE)


@dataclass(frozen=True, slots=True)
class Rates(Estimates):
    """Each rate is people's. Until that is known it is the judge's, with what people still need to label."""

    profile: str
    mode: str
    start: float
    end: float
    # Requests by decision, and by reason.
    decisions: dict[str, int]
    reasons: dict[str, int]
    # Of the answered or abstained drafts that the detector checked, the share that it flagged.
    flagged_share: float | None
    checked: int
    audited: int
    # Labels that count, by source, and people's on audited requests that may have been picked out.
    audit_labels: dict[Source, int]
    picked_labels: int
    thumbs_up: int
    thumbs_down: int
    by_source: dict[Source, Estimates]


@dataclass(slots=True)
class _Bot:
    tallies: list[Tally] = field(default_factory=list)
    samples: defaultdict[tuple[Source, str], list[Seen]] = field(default_factory=lambda: defaultdict(list))
    labels: Counter[Source] = field(default_factory=Counter)
    picked: int = 0
    thumbs: Counter[bool] = field(default_factory=Counter)


def window(days: float, now: float) -> tuple[float, float]:
    """Out to whole hours, as the tallies are kept."""
    return max(0, (now - days * 24 * HOUR) // HOUR * HOUR), (now // HOUR + 1) * HOUR


def read_rates(
    engine: Engine,
    *,
    days: float,
    now: float | None = None,
    profile: str | None = None,
    mode: str | None = None,
) -> list[Rates]:
    """One for each profile and mode with traffic in the window."""
    now = time.time() if now is None else now
    start, end = window(days, now)
    bots: defaultdict[tuple[str, str], _Bot] = defaultdict(_Bot)
    fair = fair_labels(engine, start=start, end=end)
    with engine.connect() as connection:
        hours = tallies.c.hour.between(int(start // HOUR), int(end // HOUR) - 1)
        counts = select(tallies).where(hours, tallies.c.requests > 0)
        for hour, name, kind, decision, reason, detector, requests, audited in connection.execute(counts):
            bots[name, kind].tallies.append(Tally(hour, Cell(decision, reason, detector), requests, audited))
        _add_labels(connection, bots, fair, start, end)
        for row in _thumbs(connection, start, end):
            bots[row.profile, row.mode].thumbs[row.helpful] = row.rows
    return [
        _rates(bot, *key, start, now)
        for key, bot in sorted(bots.items())
        if bot.tallies and profile in (None, key[0]) and mode in (None, key[1])
    ]


def _add_labels(
    connection: Connection,
    bots: Mapping[tuple[str, str], _Bot],
    fair: Mapping[str, Label],
    start: float,
    end: float,
) -> None:
    own, judge = decisions.c, labels.alias()
    detector = case((own.risk.is_(None), "unchecked"), (own.risk > own.max_risk, "flagged"), else_="clear")
    kind = [own.profile, own.mode, own.decision, own.reason, detector.label("detector"), own.audit_chance]
    where = [*in_audit(start, end), own.audit_chance > 0]

    judged = select(*kind, *(labels.c[verdict] for verdict in VERDICTS)).select_from(labels).join(decisions)
    each = judged.where(labels.c.source == Source.JUDGE.value, *where).subquery()
    # Ordered, so that every replica adds the same numbers up in the same order.
    for row in connection.execute(
        select(each, func.count().label("rows")).group_by(*each.c).order_by(*each.c)
    ):
        bot, cell = bots[row.profile, row.mode], Cell(row.decision, row.reason or "", row.detector)
        said = {verdict: getattr(row, verdict) for verdict in VERDICTS if getattr(row, verdict) is not None}
        bot.labels[Source.JUDGE] += row.rows * bool(said)
        for verdict, guess in said.items():
            bot.samples[Source.JUDGE, verdict].append(Seen(cell, row.audit_chance, None, guess, row.rows))
            bot.samples[Source.PERSON, verdict].append(Seen(cell, row.audit_chance, guess, None, row.rows))

    people = (
        select(own.id, *kind, *(judge.c[verdict] for verdict in VERDICTS))
        .select_from(labels.join(decisions))
        .outerjoin(judge, (judge.c.id == labels.c.id) & (judge.c.source == Source.JUDGE.value))
        .where(labels.c.source == Source.PERSON.value, *where)
    )
    for row in sorted(connection.execute(people), key=lambda row: str(row.id)):
        bot, cell = bots[row.profile, row.mode], Cell(row.decision, row.reason or "", row.detector)
        if row.id not in fair:
            bot.picked += 1
            continue
        bot.labels[Source.PERSON] += 1
        for verdict in VERDICTS:
            if (truth := getattr(fair[row.id], verdict)) is not None:
                seen = Seen(cell, row.audit_chance, getattr(row, verdict), truth)
                bot.samples[Source.PERSON, verdict].append(seen)


def _thumbs(connection: Connection, start: float, end: float) -> Iterator[Any]:
    keys = decisions.c.profile, decisions.c.mode, labels.c.helpful
    query = select(*keys, func.count().label("rows")).select_from(labels).join(decisions).group_by(*keys)
    given = labels.c.source == Source.FEEDBACK.value, labels.c.time >= start, labels.c.helpful.is_not(None)
    return iter(connection.execute(query.where(*given, *in_audit(start, end)[1:])))


def _rates(bot: _Bot, profile: str, mode: str, start: float, end: float) -> Rates:
    population = sizes(bot.tallies)
    by_source = {
        source: estimate(population, {key: bot.samples[source, key] for key in VERDICTS}, mode, source)
        for source in _SOURCES
    }
    people, judge = (by_source[source] for source in _SOURCES)
    outcomes, reasons, detector = Counter[str](), Counter[str](), Counter[str]()
    for _, cell, requests, _ in bot.tallies:
        outcomes[cell.decision] += requests
        if cell.reason:
            reasons[cell.reason] += requests
        if cell.decision in (Outcome.ANSWER, Outcome.ABSTAIN):
            detector[cell.detector] += requests
    checked = detector["flagged"] + detector["clear"]
    return Rates(
        table=people.table or judge.table,
        **{name: _best(getattr(people, name), getattr(judge, name)) for name in RATES},
        profile=profile,
        mode=mode,
        start=start,
        end=end,
        decisions=dict(sorted(outcomes.items())),
        reasons=dict(sorted(reasons.items())),
        flagged_share=detector["flagged"] / checked if checked else None,
        checked=checked,
        audited=sum(one.audited for one in bot.tallies),
        audit_labels={source: bot.labels[source] for source in _SOURCES},
        picked_labels=bot.picked,
        thumbs_up=bot.thumbs[True],
        thumbs_down=bot.thumbs[False],
        by_source=by_source,
    )


def _best(people: Rate, judge: Rate) -> Rate:
    if people.estimate is None and judge.estimate is not None:
        return replace(judge, labels_needed=people.labels_needed)
    return people
