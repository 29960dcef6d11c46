"""A record as rows, and back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cache, lru_cache
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Engine, select

from guard.core.decide import Policy
from guard.core.findings import Findings
from guard.core.record import Record
from guard.core.turn import Turn
from guard.store.database import upsert
from guard.store.erasure import erased
from guard.store.masking import Mask
from guard.store.schema import decisions, texts
from guard.store.secrets import without_secrets
from guard.store.tallies import tally
from guard.store.users import stored_user
from guard.store.values import storable

_RECORD, _FINDINGS = TypeAdapter(Record), TypeAdapter(Findings)
_POLICY, _TURN = TypeAdapter(Policy), TypeAdapter(Turn)
# What a record is found by.
_NAMES = ("id", "user_id", "user_alias")


def write_records(
    engine: Engine, records: Sequence[Record], *, text: bool = True, mask: Sequence[str] | None = None
) -> None:
    """All of them or none. One that is there already is skipped, so a batch may be sent again.

    With `mask`, people's addresses and the numbers of those countries are replaced.
    """
    rows = [_rows(record) for record in records]
    # Before the transaction, since other writers wait for that.
    words = {own["id"]: _cleaned(own, mask) for _, own in rows if text}
    with engine.begin() as connection:
        if engine.name == "postgresql":
            # It would wait on a lock for ever, and nothing would say that the log had stopped.
            connection.exec_driver_sql("SET LOCAL lock_timeout = '5s'")
        gone = erased(connection, records)
        figures = {own["id"]: own for own, _ in rows if own["id"] not in gone}
        insert = upsert(connection, decisions).on_conflict_do_nothing().returning(decisions.c.id)
        new = connection.scalars(insert, list(figures.values())).all() if figures else []
        if new and text:
            connection.execute(texts.insert(), [words[id] for id in new])
        tally(connection, [figures[id] for id in new])


def read_record(engine: Engine, id: str) -> Record | None:
    """Once its text is deleted, a record has no turn, draft or answer, and empty quotes and claims."""
    return next(iter(read_records(engine, decisions.c.id == storable(id))), None)


def read_records(
    engine: Engine, *where: ColumnElement[bool], order: Sequence[Any] = (), limit: int | None = None
) -> list[Record]:
    words = (column for column in texts.c if column.name not in ("id", "time"))
    query = select(decisions, *words).outerjoin(texts).where(*where).order_by(*order).limit(limit)
    with engine.connect() as connection:
        return [_record(dict(row)) for row in connection.execute(query).mappings()]


def record_batches(engine: Engine, *where: ColumnElement[bool], size: int = 500) -> Iterator[list[Record]]:
    """Oldest first, in flat memory and without holding the database."""
    after = ""
    while batch := read_records(engine, decisions.c.id > after, *where, order=[decisions.c.id], limit=size):
        yield batch
        after = batch[-1].id


def _rows(record: Record) -> tuple[dict[str, Any], dict[str, Any]]:
    found, turn = _FINDINGS.dump_python(record.findings), record.turn
    relevance, faith = record.findings.relevance, record.findings.faithfulness
    policy, version = _described(record.policy)
    read = _TURN.dump_python(turn) if turn else {}
    figures = {
        "id": record.id,
        "time": record.time,
        "profile": record.profile,
        "mode": record.mode,
        "dialect": record.dialect,
        "decision": record.decision.outcome,
        "reason": record.decision.reason,
        "gate_score": relevance and relevance.score,
        "gate_exact": relevance and relevance.exact,
        "gate_scorer": relevance and relevance.scorer,
        "risk": record.risk,
        "checker": faith and faith.checker,
        "min_score": record.policy.min_score,
        "max_risk": record.policy.max_risk,
        "model": storable(record.model, without_secrets),
        "upstream_status": record.upstream_status,
        "trace_id": record.trace_id,
        "findings": found,
        "policy": policy,
        "policy_version": version,
        "corpus_version": record.corpus_version,
        "audited": record.audited,
        "audit_chance": record.audit_chance,
        "partial": record.delivered is not None,
    }
    words = {
        "id": record.id,
        "user_id": record.user,
        "user_alias": record.user_alias,
        "question": turn and turn.question,
        "history": read.get("history", []),
        "passages": read.get("passages", []),
        "facts": turn.facts if turn else [],
        "time": record.time,
        "draft": record.draft,
        "answer": record.answer,
        "quotes": found["citation"].pop("quotes") if found["citation"] else [],
        "claims": [holder["text"] for holder in _worded(found)],
        "replay": {
            "terms": record.terms and asdict(record.terms),
            "quotes": record.quotes,
            "refused": record.refused,
            "links": turn.links if turn else (),
            "gated": turn.gated if turn else True,
        },
        "delivered": record.delivered,
    }
    for holder in _worded(found):
        holder["text"] = ""
    return storable(figures), words


def _cleaned(words: dict[str, Any], countries: Sequence[str] | None) -> dict[str, Any]:
    mask = str if countries is None else Mask(countries)

    # Quotes, claims and the answer repeat the passages and the draft.
    @cache
    def clean(text: str) -> str:
        return mask(without_secrets(text))

    row = {key: storable(value, clean) for key, value in words.items() if key not in _NAMES}
    return row | {"id": words["id"]} | {key: stored_user(words[key], clean) for key in _NAMES[1:]}


def _worded(found: Any) -> Iterator[dict[str, Any]]:
    """A finding keeps users' words in fields named `text`, and those are stored with the rest of the text."""
    if isinstance(found, dict) and "text" in found:
        yield found
    elif isinstance(found, dict | list | tuple):
        for inner in found.values() if isinstance(found, dict) else found:
            yield from _worded(inner)


@lru_cache(maxsize=64)
def _described(policy: Policy) -> tuple[dict[str, Any], str]:
    return _POLICY.dump_python(policy), policy.version


def _record(row: Mapping[str, Any]) -> Record:
    found = row["findings"]
    if cited := found["citation"]:
        cited["quotes"] = row["quotes"] or [""] * len(cited["spans"])
    # The first release left the field out.
    for claim in found["faithfulness"]["claims"] if found["faithfulness"] else ():
        claim["text"] = ""
    for holder, text in zip(_worded(found), row["claims"] or (), strict=False):
        holder["text"] = text
    # Nor did it keep more than the quotes that it checked.
    replay = row["replay"] or {"quotes": row["quotes"] if cited and not cited["located"] else None}
    turn = None if row["question"] is None else {**row, **replay}
    # A mend is measured only on a draft that has failed, so an answer with one was mended.
    mend = None if row["reason"] else found.get("mend")
    decision = {"reason": row["reason"], "mended": mend and mend["kind"]}
    return _RECORD.validate_python(
        {**row, **replay, "user": row["user_id"], "turn": turn, "decision": decision}
    )
