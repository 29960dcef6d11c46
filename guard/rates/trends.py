"""How the rates and the decisions move, and what was changed meanwhile."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from sqlalchemy import Engine, select

from guard.rates.estimates import Rate
from guard.rates.report import Rates, rates_of
from guard.rates.traffic import DAY, Traffic
from guard.store.schema import decisions, tallies
from guard.store.tallies import HOUR

WEEK = 7 * DAY
MOST_WEEKS = 26
_MOST_BARS = 100


@dataclass(frozen=True, slots=True)
class Change:
    # The hour in which the new version was first seen.
    time: int
    # `policy` or `corpus`.
    what: str
    before: str
    after: str


def midnight_after(time: float) -> float:
    return -(-time // DAY) * DAY


def by_week(traffic: Traffic, now: float) -> list[Rates]:
    """Oldest first. The weeks are counted back from the span's last day, so only the first may be short."""
    last = int(midnight_after(traffic.end))
    ends = range(last, int(traffic.start), -WEEK)[:MOST_WEEKS]
    return [rates_of(traffic.between(end - WEEK, end), now) for end in reversed(ends)]


def decisions_over_time(traffic: Traffic) -> tuple[int, dict[int, Counter[str]]]:
    """The length of a step, and the requests of each outcome by the step's start."""
    length = traffic.end - traffic.start
    step = HOUR if length <= 3 * DAY else DAY * int(-(-length // (_MOST_BARS * DAY)))
    counts = {at: Counter[str]() for at in range(int(traffic.start // step * step), int(traffic.end), step)}
    for hour, cell, requests, _ in traffic.tallies:
        counts[hour * HOUR // step * step][cell.decision] += requests
    return step, counts


def direction(before: Rate, after: Rate) -> int | None:
    """1 or -1 only where the two intervals stand apart. None while either is unknown."""
    if before.low is None or before.high is None or after.low is None or after.high is None:
        return None
    return (after.low > before.high) - (after.high < before.low)


def read_changes(engine: Engine, traffic: Traffic) -> list[Change]:
    """A version is new in an hour if the bot's last hour with requests did not have it."""
    own = tallies.c
    query = select(own.hour, own.policy_version, own.corpus_version).distinct()
    query = query.where(own.profile == traffic.profile, own.mode == traffic.mode, own.requests > 0)
    # From a week before, so that a change in the span's first hour is seen.
    hours = own.hour.between(int((traffic.start - WEEK) // HOUR), int(traffic.end // HOUR) - 1)
    seen: dict[str, defaultdict[int, set[str]]] = {"policy": defaultdict(set), "corpus": defaultdict(set)}
    with engine.connect() as connection:
        for hour, policy, corpus in connection.execute(query.where(hours).order_by(own.hour)):
            seen["policy"][hour * HOUR].add(policy)
            seen["corpus"][hour * HOUR].add(corpus)
    changes = []
    for what, by_hour in seen.items():
        last = _first(engine, traffic, what, by_hour)
        for time, versions in by_hour.items():
            changes += [Change(time, what, ", ".join(sorted(last)), new) for new in sorted(versions - last)]
            last = versions
    return sorted((one for one in changes if one.time >= traffic.start), key=lambda one: one.time)


def _first(engine: Engine, traffic: Traffic, what: str, by_hour: dict[int, set[str]]) -> set[str]:
    """The version that the bot began with. Its first hour may have had several."""
    start, versions = next(iter(by_hour.items()), (0, set()))
    if len(versions) < 2:
        return versions
    own = decisions.c
    query = select(own[f"{what}_version"]).where(own.profile == traffic.profile, own.mode == traffic.mode)
    with engine.connect() as connection:
        return {connection.scalar(query.where(own.time >= start).order_by(own.time).limit(1)) or ""}
