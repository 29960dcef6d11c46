"""Finds decisions by what someone types or pastes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Engine, select

from guard.review.filters import Filter, among, few
from guard.review.queries import PAGE, Listed
from guard.store.schema import decisions, label_history, texts
from guard.store.users import of_user
from guard.store.values import storable

# The most decisions that one search of the text reads.
SCAN = 5000
PLACES = {"id": "Ids", "user": "This user", "note": "Notes", "text": "Questions and answers"}
_HEADER = re.compile(r"x-guard-id\W{1,4}([\w-]+)", re.IGNORECASE)
_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{32}(?![0-9a-f])")
_PART_OF_ID = re.compile(r"[0-9a-f]{6,32}")
# Phones and word processors curl the quotes.
_TERM = re.compile(r'["“”„«»]([^"“”„«»]+)["“”„«»]|([^\s"“”„«»]+)')


@dataclass(frozen=True)
class Found:
    place: str
    rows: list[Listed]
    # The id that the next page starts after; None at the end.
    after: str | None = None
    # The search stopped at SCAN, with its page not yet full.
    cut_short: bool = False


def named(engine: Engine, typed: str) -> str | None:
    """The decision whose whole id this holds: alone, in a header, an address or a line of a log."""
    ids = [typed.strip(), *_HEADER.findall(typed), *_ID.findall(typed.lower())]
    with engine.connect() as connection:
        known = set(connection.scalars(select(decisions.c.id).where(decisions.c.id.in_(storable(ids)))))
    return next((id for id in ids if id in known), None)


def search(engine: Engine, which: Filter, typed: str, place: str, after: str) -> tuple[int, list[Found]]:
    """How many decisions the filter holds, and what was found among them in each place, or in that one."""
    terms = [_plain(phrase or word) for phrase, word in _TERM.findall(typed)]
    found = []
    with engine.connect() as connection:
        total, read = which.listing(connection)
        for name, condition in _indexed(connection, typed.strip(), terms, place):
            rows = few(connection, [condition, *which.conditions(connection)], PAGE + 1, after)
            found.append(_page(name, rows, []))
        if place in ("", "text"):
            found.append(_page("text", read(SCAN + 1 if terms else PAGE + 1, after), terms))
    return total, [one for one in found if one.rows or one.after]


def _indexed(
    connection: Connection, typed: str, terms: list[str], place: str
) -> Iterator[tuple[str, ColumnElement[bool]]]:
    """These are found in the whole log at once."""
    if not terms:
        return
    own = decisions.c
    part = "".join(_HEADER.findall(typed)[:1] or [typed]).strip("\"'.…").lower()
    if place in ("", "id") and _PART_OF_ID.fullmatch(part):
        ids = select(own.id).where(own.id.contains(part)).order_by(own.id.desc()).limit(SCAN)
        yield "id", among(list(connection.scalars(ids)))
    if place in ("", "user"):
        yield "user", own.id.in_(select(texts.c.id).where(of_user(typed)))
    if place in ("", "note"):
        notes = select(label_history.c.id, label_history.c.note).where(label_history.c.note != "")
        yield "note", among([id for id, note in connection.execute(notes) if _holds(note, terms)])


def _page(place: str, rows: Iterable[Listed], terms: list[str]) -> Found:
    kept: list[Listed] = []
    last = None
    for read, row in enumerate(rows):
        if len(kept) == PAGE or read == SCAN:
            return Found(place, kept, last, cut_short=len(kept) < PAGE)
        last = row.id
        if not terms or _holds(f"{row.question or ''} {row.answer or ''}", terms):
            kept.append(row)
    return Found(place, kept)


def _holds(text: str, terms: list[str]) -> bool:
    """Matched here, as SQLite folds the case of ASCII only."""
    plain = _plain(text)
    return all(term in plain for term in terms)


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())
