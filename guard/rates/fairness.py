"""Which of people's labels may count: those on audited requests that nobody can have picked out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Engine, Integer, cast, or_, select, true

from guard.core.labels import VERDICTS, Label, Source
from guard.rates.shares import QUESTIONS
from guard.store.schema import decisions, labels
from guard.store.tallies import delivered_in

# Someone who picks even half of the requests starts a run this long one time in a million.
RUN = 20


@dataclass(frozen=True, slots=True)
class Placed:
    """A person's label, and where its request stands in the audit of its profile and mode."""

    label: Label
    # The ids of the next audited question, and of the next request with the same fate. None at the end.
    next: str | None
    next_alike: str | None
    # Whether no audited question in the window comes earlier, and no request with the same fate.
    first: bool
    first_alike: bool


def fair_labels(
    engine: Engine,
    *,
    start: float = 0,
    end: float = 1e18,
    profile: str | None = None,
    mode: str | None = None,
) -> dict[str, Label]:
    """By decision id, with each verdict that may not count set to None. Weight them by 1 / audit_chance."""
    chosen = [
        decisions.c[key] + "" == value for key, value in (("profile", profile), ("mode", mode)) if value
    ]
    query = (
        select(labels, decisions.c.decision)
        .join(decisions)
        .where(labels.c.source == Source.PERSON.value, *in_audit(start, end), *chosen)
        .order_by(decisions.c.time + 0, decisions.c.id)
    )
    with engine.connect() as connection:
        given = [_label(row) for row in connection.execute(query).mappings()]
        if all(label.queued for label in given):
            return {label.id: label for label in given if _says(label)}
        for alike in (False, True):
            query = query.add_columns(
                _neighbour(alike, start, end).label(f"next_{alike}"),
                _neighbour(alike, start, end, back=True).label(f"last_{alike}"),
            )
        return keep_fair([_placed(row) for row in connection.execute(query).mappings()])


def in_audit(start: float, end: float) -> list[ColumnElement[bool]]:
    """Written so that no index on decisions fits: a join must start from the labels, which are few."""
    time = decisions.c.time + 0
    return [cast(decisions.c.audited, Integer) == 1, time >= start, time < end]


def keep_fair(placed: Sequence[Placed]) -> dict[str, Label]:
    """The rule itself, on labels given oldest request first."""
    kept: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for verdict in VERDICTS:
        # Only delivered replies need `faithful`, so the other requests leave no gap among them.
        alike = verdict == "faithful"
        for run in _runs([one for one in placed if getattr(one.label, verdict) is not None], alike):
            head, tail = run[0], run[-1]
            whole = head.first_alike and not tail.next_alike if alike else head.first and not tail.next
            # The queue's labels fill gaps but add no length, or a nearly finished queue would hide picking.
            unpicked = whole or sum(not one.label.queued for one in run) >= RUN
            for one in run:
                if unpicked or one.label.queued:
                    kept[one.label.id][verdict] = getattr(one.label, verdict)
    unsaid: dict[str, Any] = dict.fromkeys(VERDICTS)
    given = (one.label for one in placed if one.label.id in kept)
    return {label.id: replace(label, **unsaid | kept[label.id]) for label in given}


def _runs(placed: Sequence[Placed], alike: bool) -> Iterator[list[Placed]]:
    left = {one.label.id: one for one in placed}
    for first in placed:
        run: list[Placed] = []
        id: str | None = first.label.id
        while id in left:
            run.append(left.pop(id))
            id = run[-1].next_alike if alike else run[-1].next
        if run:
            yield run


def _neighbour(alike: bool, start: float, end: float, *, back: bool = False) -> ColumnElement[Any]:
    other, own = decisions.alias(), decisions.c
    time, id = other.c.time, other.c.id
    if back:
        beyond = [time <= own.time, time >= start, or_(time < own.time, id < own.id)]
    else:
        beyond = [time >= own.time, time < end, or_(time > own.time, id > own.id)]
    # The concatenation keeps the search on the audit's index.
    same = [other.c[key] + "" == own[key] for key in ("profile", "mode", *["decision"] * alike)]
    if alike:
        same.append(delivered_in(other) == delivered_in(decisions))
    else:
        same.append((other.c.decision + "").in_(QUESTIONS))
    order = (time.desc(), id.desc()) if back else (time, id)
    return (
        select(id)
        .where(other.c.audited == true(), *beyond, *same)
        .order_by(*order)
        .limit(1)
        .scalar_subquery()
    )


def _label(row: Mapping[Any, Any]) -> Label:
    said = {key: row[key] for key in (*VERDICTS, "note", "queued", "time")}
    if row["decision"] not in QUESTIONS:
        # Small talk, or a reply that broke off, is in no rate of abstention.
        said |= {"answerable": None, "in_documents": None}
    elif said["answerable"]:
        said["in_documents"] = True
    return Label(row["id"], Source.PERSON, **said)


def _says(label: Label) -> bool:
    return any(getattr(label, verdict) is not None for verdict in VERDICTS)


def _placed(row: Mapping[Any, Any]) -> Placed:
    return Placed(
        _label(row),
        row["next_False"],
        row["next_True"],
        first=row["last_False"] is None,
        first_alike=row["last_True"] is None,
    )
