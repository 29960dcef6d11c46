"""The first page: what each bot did, how often it was wrong, and whether that is getting better."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Engine

from guard.core.decision import REASONS, Outcome
from guard.core.labels import Source
from guard.rates.report import Rates, rates_of
from guard.rates.traffic import Traffic, read_traffic
from guard.rates.trends import (
    WEEK,
    Change,
    by_week,
    decisions_over_time,
    direction,
    midnight_after,
    read_changes,
)
from guard.review.access import needs
from guard.review.rendering import page
from guard.review.scope import Scope, Scoped, profiles

RATES = {
    "hallucination": "Hallucination",
    "false_abstention": "False abstention",
    "correct_abstention": "Correct abstention",
}
_OUTCOMES = {reason: outcome for outcome, reasons in REASONS.items() for reason in reasons}


@dataclass(frozen=True, slots=True)
class Span:
    """One bot's figures for some time, and the scope whose links open their rows."""

    rates: Rates
    scope: Scope

    @property
    def questions(self) -> int:
        return self.count(Outcome.ANSWER) + self.count(Outcome.ABSTAIN)

    @property
    def flagged(self) -> int:
        return round((self.rates.flagged_share or 0) * self.rates.checked)

    def count(self, outcome: str) -> int:
        return self.rates.decisions.get(outcome, 0)

    def rows(self, **which: str) -> str:
        return self.scope.link("/search", **which)


def overview_routes(engine: Engine) -> APIRouter:
    router = APIRouter(dependencies=[needs("read")])

    @router.get("/")
    def overview(request: Request, scope: Scoped) -> Response:
        now, found = time.time(), read_traffic(engine, scope.start, scope.end, scope.profile, scope.mode)
        # Even one day's page says how its week compares with the one before.
        fortnight = midnight_after(scope.end) - 2 * WEEK
        longer = found
        if scope.start > fortnight:
            longer = read_traffic(engine, fortnight, scope.end, scope.profile, scope.mode)
        weekly = {(traffic.profile, traffic.mode): traffic for traffic in longer}
        bots = [_bot(engine, scope, one, weekly.get((one.profile, one.mode), one), now) for one in found]
        bots.sort(key=lambda bot: -sum(bot["whole"].rates.decisions.values()))
        shown = {"titles": RATES, "outcomes": _OUTCOMES, "direction": direction}
        return page(request, "overview", scope=scope, profiles=profiles(engine, scope), bots=bots, **shown)

    return router


def _bot(engine: Engine, scope: Scope, traffic: Traffic, weekly: Traffic, now: float) -> dict[str, Any]:
    def span(rates: Rates) -> Span:
        return Span(rates, scope.exactly(rates.start, rates.end, rates.profile, rates.mode))

    whole, weeks = span(rates_of(traffic, now)), [span(rates) for rates in by_week(weekly, now)]
    changes = read_changes(engine, weekly)
    return {
        "whole": whole,
        "weeks": weeks,
        "known": any(getattr(whole.rates, name).estimate is not None for name in RATES),
        "labelled": _labelled(traffic),
        "changes": changes,
        "decisions_chart": _decisions_chart(traffic, whole.scope, changes),
        "rates_chart": _rates_chart(weeks, changes),
    }


def _labelled(traffic: Traffic) -> dict[Source, Counter[tuple[str, bool | None]]]:
    """The labels in each cell of the table, by decision and `answerable`; and those that say unfaithful."""
    counts = {
        Source.PERSON: Counter[tuple[str, bool | None]](),
        Source.JUDGE: Counter[tuple[str, bool | None]](),
    }
    said = [(Source.JUDGE, one.cell, one.guesses.get("answerable"), one.guesses.get("faithful"), one.rows)
            for one in traffic.judged]  # fmt: skip
    said += [(Source.PERSON, one.cell, one.label.answerable, one.label.faithful, 1)
             for one in traffic.labelled if one.label]  # fmt: skip
    for source, cell, answerable, faithful, rows in said:
        counts[source][cell.decision, answerable] += rows
        counts[source]["delivered", faithful] += rows * cell.delivered
    return counts


def _decisions_chart(traffic: Traffic, scope: Scope, changes: list[Change]) -> dict[str, Any]:
    step, counts = decisions_over_time(traffic)
    names = {"answer": "answered", "abstain": "refused", "pass": "passed through", "error": "errors"}
    parts = (scope.exactly(max(at, scope.start), at + step, scope.profile, scope.mode) for at in counts)
    return {
        "kind": "bars",
        "from": list(counts),
        "to": [at + step for at in counts],
        "series": [
            {"name": name, "colour": outcome, "values": [each[outcome] for each in counts.values()]}
            for outcome, name in names.items()
        ],
        "links": [part.link("/search") for part in parts],
        "marks": _marks(changes),
    }


def _rates_chart(weeks: list[Span], changes: list[Change]) -> dict[str, Any] | None:
    series = [
        {
            "name": title,
            "colour": name,
            **{
                key: [getattr(getattr(week.rates, name), bound) for week in weeks]
                for key, bound in (("values", "estimate"), ("low", "low"), ("high", "high"))
            },
        }
        for name, title in RATES.items()
    ]
    if all(value is None for one in series for value in one["values"]):
        return None
    return {
        "kind": "rates",
        "from": [week.scope.start for week in weeks],
        "to": [week.scope.end for week in weeks],
        "series": series,
        "links": [week.scope.link("/") for week in weeks],
        "marks": _marks(changes),
    }


def _marks(changes: list[Change]) -> list[tuple[int, str]]:
    return [(change.time, change.what) for change in changes]
