"""The part of the log that a page is about: a span of whole hours, a profile and a mode."""

import time
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Query, Request
from sqlalchemy import ColumnElement, Engine, select

from guard.rates.report import window
from guard.rates.traffic import DAY
from guard.store.schema import decisions, tallies
from guard.store.tallies import HOUR
from guard.store.values import storable


@dataclass(frozen=True, slots=True)
class Scope:
    start: float
    # Exclusive.
    end: float
    profile: str = ""
    mode: str = ""
    # What the address said, which the other pages are given too.
    asked: dict[str, str] = field(default_factory=dict)

    def link(self, path: str, **more: object) -> str:
        query = {key: value for key, value in (self.asked | more).items() if value not in ("", None)}
        return f"{path}?{urlencode(query)}" if query else path

    def exactly(self, start: float, end: float, profile: str, mode: str) -> "Scope":
        """A part of it, whose links mean the same rows on another day."""
        end = min(self.end, -(-end // HOUR) * HOUR)
        asked = {"since": _moment(start), "until": _moment(end), "profile": profile, "mode": mode}
        return Scope(start, end, profile, mode, asked)

    def all_time(self) -> "Scope":
        """Where no first day was asked for, the log's own."""
        start = self.start if self.asked.keys() & {"since", "days"} else 0
        return replace(self, start=start)

    def of_decisions(self) -> list[ColumnElement[bool]]:
        """Written so that no index fits: each query chooses its own."""
        own = decisions.c
        chosen = (own[key] + "" == value for key, value in self._bot.items())
        return [own.time + 0 >= self.start, own.time + 0 < self.end, *chosen]

    def of_tallies(self) -> list[ColumnElement[bool]]:
        hours = tallies.c.hour.between(int(self.start // HOUR), int(self.end // HOUR) - 1)
        return [hours, tallies.c.requests > 0, *(tallies.c[key] == value for key, value in self._bot.items())]

    @property
    def _bot(self) -> dict[str, str]:
        return {key: value for key, value in (("profile", self.profile), ("mode", self.mode)) if value}


def profiles(engine: Engine, scope: Scope) -> list[str]:
    """Those that the filter offers."""
    query = select(tallies.c.profile).where(*replace(scope, profile="", mode="").of_tallies()).distinct()
    with engine.connect() as connection:
        return sorted({*connection.scalars(query), scope.profile} - {""})


def _scope(
    request: Request,
    since: str = "",
    until: str = "",
    days: Annotated[int | None, Query(ge=1, le=3660)] = None,
    profile: Annotated[str, Query(max_length=64)] = "",
    mode: Literal["", "enforce", "shadow"] = "",
) -> Scope:
    now = time.time()
    end = min(_time("until", until, last=True), (now // DAY + 1) * DAY) if until else window(0, now)[1]
    start, _ = window(days or request.state.settings.audit.window_days, min(end, now))
    if since and (start := _time("since", since)) >= end:
        raise HTTPException(422, "The first day is after the last, or in the future. Go back and change it.")
    given = {"since": since, "until": until, "days": str(days or ""), "profile": profile, "mode": mode}
    return Scope(start, end, storable(profile), mode, {key: value for key, value in given.items() if value})


def _time(name: str, text: str, *, last: bool = False) -> float:
    """A last day is included whole. A time is where the span ends."""
    try:
        if "T" not in text:
            day = datetime.combine(date.fromisoformat(text), datetime.min.time(), UTC)
            return max(0, day.timestamp() + DAY * last)
        moment = datetime.fromisoformat(text)
        return max(0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() // HOUR * HOUR)
    except ValueError:
        raise HTTPException(422, f"{name} is not a date. Write it as 2026-03-31.") from None


def _moment(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M}"


Scoped = Annotated[Scope, Depends(_scope)]
