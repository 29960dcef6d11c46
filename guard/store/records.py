"""A record as rows, and back."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Engine, select

from guard.core.record import Record
from guard.store.schema import decisions, texts

_RECORD = TypeAdapter(Record)
# PostgreSQL refuses NUL, and every driver refuses half a surrogate pair.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def write_records(engine: Engine, records: Sequence[Record]) -> None:
    """All of them or none."""
    rows = [_rows(record) for record in records]
    with engine.begin() as connection:
        connection.execute(decisions.insert(), [figures for figures, _ in rows])
        connection.execute(texts.insert(), [words for _, words in rows])


def read_record(engine: Engine, id: str) -> Record | None:
    """Once its text is deleted, a record has no turn, draft or answer, and empty quotes and claims."""
    words = (column for column in texts.c if column.name != "id")
    query = select(decisions, *words).outerjoin(texts).where(decisions.c.id == _storable(id))
    with engine.connect() as connection:
        row = connection.execute(query).mappings().first()
    return _record(dict(row)) if row else None


def _rows(record: Record) -> tuple[dict[str, Any], dict[str, Any]]:
    found, turn = asdict(record.findings), record.turn
    relevance, faith = record.findings.relevance, record.findings.faithfulness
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
        "risk": faith and faith.risk,
        "checker": faith and faith.checker,
        "min_score": record.policy.min_score,
        "max_risk": record.policy.max_risk,
        "model": record.model,
        "findings": found,
        "policy": asdict(record.policy),
    }
    words = {
        "id": record.id,
        "user_id": record.user,
        "question": turn and turn.question,
        "history": [asdict(message) for message in turn.history] if turn else [],
        "passages": [asdict(passage) for passage in turn.passages] if turn else [],
        "draft": record.draft,
        "answer": record.answer,
        "quotes": found["citation"].pop("quotes") if found["citation"] else [],
        "claims": [claim.pop("text") for claim in found["faithfulness"]["claims"]] if faith else [],
    }
    return _storable(figures), _storable(words)


def _record(row: Mapping[str, Any]) -> Record:
    found = row["findings"]
    if cited := found["citation"]:
        cited["quotes"] = row["quotes"] or [""] * len(cited["spans"])
    if faith := found["faithfulness"]:
        for at, claim in enumerate(faith["claims"]):
            claim["text"] = row["claims"][at] if row["claims"] else ""
    turn = None if row["question"] is None else {key: row[key] for key in ("question", "passages", "history")}
    return _RECORD.validate_python(
        {**row, "user": row["user_id"], "turn": turn, "decision": {"reason": row["reason"]}}
    )


def _storable(value: Any) -> Any:
    """One character stands in for one, so that offsets into the text hold."""
    match value:
        case str():
            return _UNSTORABLE.sub("\ufffd", str(value))
        case float() if not math.isfinite(value):
            # JSON has no infinity or NaN.
            return None if math.isnan(value) else math.copysign(1e308, value)
        case dict():
            return {key: _storable(item) for key, item in value.items()}
        case list() | tuple():
            return [_storable(item) for item in value]
    return value
