"""The rates of each bot over a span of time."""

import time
from collections import Counter
from dataclasses import dataclass, fields, replace

from sqlalchemy import Engine

from guard.core.labels import VERDICTS, Source
from guard.rates.estimates import Estimates, Rate, Samples, estimate
from guard.rates.population import sizes
from guard.rates.shares import QUESTIONS, Seen
from guard.rates.traffic import Traffic, read_traffic
from guard.store.tallies import HOUR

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
    return [rates_of(traffic, now) for traffic in read_traffic(engine, *window(days, now), profile, mode)]


def rates_of(traffic: Traffic, now: float) -> Rates:
    population, samples = sizes(traffic.tallies), _samples(traffic)
    by_source = {source: estimate(population, samples[source], traffic.mode, source) for source in _SOURCES}
    people, judge = (by_source[source] for source in _SOURCES)
    outcomes, reasons, detector = Counter[str](), Counter[str](), Counter[str]()
    for _, cell, requests, _ in traffic.tallies:
        outcomes[cell.decision] += requests
        if cell.reason:
            reasons[cell.reason] += requests
        if cell.decision in QUESTIONS:
            detector[cell.detector] += requests
    checked = detector["flagged"] + detector["clear"]
    counted = sum(one.label is not None for one in traffic.labelled)
    return Rates(
        table=people.table or judge.table,
        **{name: _best(getattr(people, name), getattr(judge, name)) for name in RATES},
        profile=traffic.profile,
        mode=traffic.mode,
        start=traffic.start,
        end=min(traffic.end, now),
        decisions=dict(sorted(outcomes.items())),
        reasons=dict(sorted(reasons.items())),
        flagged_share=detector["flagged"] / checked if checked else None,
        checked=checked,
        audited=sum(one.audited for one in traffic.tallies),
        audit_labels={Source.PERSON: counted, Source.JUDGE: sum(one.rows for one in traffic.judged)},
        picked_labels=len(traffic.labelled) - counted,
        thumbs_up=sum(one.rows for one in traffic.thumbs if one.helpful),
        thumbs_down=sum(one.rows for one in traffic.thumbs if not one.helpful),
        by_source=by_source,
    )


def _samples(traffic: Traffic) -> dict[Source, Samples]:
    """The judge's verdict is the truth of its own rates, and a guess in people's."""
    people, judge = Samples(), Samples()
    for _, cell, chance, guesses, rows in traffic.judged:
        for verdict, guess in guesses.items():
            getattr(judge, verdict).append(Seen(cell, chance, None, guess, rows))
            getattr(people, verdict).append(Seen(cell, chance, guess, None, rows))
    for _, cell, chance, guesses, label in traffic.labelled:
        if label is None:
            continue
        for verdict in VERDICTS:
            if (truth := getattr(label, verdict)) is not None:
                getattr(people, verdict).append(Seen(cell, chance, guesses.get(verdict), truth))
        if label.answerable is False:
            people.missed.append(Seen(cell, chance, None, label.in_documents))
    return {Source.PERSON: people, Source.JUDGE: judge}


def _best(people: Rate, judge: Rate) -> Rate:
    if people.estimate is None and judge.estimate is not None:
        return replace(judge, labels_needed=people.labels_needed)
    return people
