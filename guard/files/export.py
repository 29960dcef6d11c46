"""The log as rows that `check`, `tune` and `eval` read."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, TextIO

from guard.core.decide import is_doubtful
from guard.core.labels import VERDICTS, Label, Source
from guard.core.record import Record
from guard.core.turn import Turn
from guard.files.rows import RowTerms
from guard.files.tables import EMPTY_TEXT, safe_cell


def exported(record: Record, labels: Mapping[Source, Label]) -> dict[str, Any]:
    """The plain verdicts are people's. The judge's and the end user's have columns of their own."""
    turn, found = record.turn or Turn(""), record.findings
    person, judge, feedback = (labels.get(source) or Label(record.id, source) for source in Source)
    relevance, faithfulness = found.relevance, found.faithfulness
    quotes = record.quotes
    return {
        "id": record.id,
        "time": datetime.fromtimestamp(record.time, UTC).isoformat(timespec="seconds"),
        "question": turn.question,
        "answer": record.answer,
        **{name: getattr(person, name) for name in VERDICTS},
        "note": person.note,
        "contexts": [passage.text for passage in turn.passages],
        "history": [asdict(message) for message in turn.history],
        "facts": list(turn.facts),
        "quote": None if quotes is None else _quote(quotes),
        "decision": record.decision.outcome,
        "reason": record.decision.reason,
        "profile": record.profile,
        "mode": record.mode,
        "gate_score": relevance and relevance.score,
        "gate_exact": relevance and relevance.exact,
        "gate_scorer": relevance and relevance.scorer,
        "risk": faithfulness and faithfulness.risk,
        "checker": faithfulness and faithfulness.checker,
        "model": record.model,
        "policy_version": record.policy.version,
        "corpus_version": record.corpus_version,
        "audited": record.audited,
        "audit_chance": record.audit_chance,
        "judge_answerable": judge.answerable,
        "judge_faithful": judge.faithful,
        "helpful": feedback.helpful,
        "quotes": None if quotes is None else list(quotes),
        "delivered": record.delivered,
        "missing_literals": [literal.text for literal in found.literals or ()],
        "terms": terms.model_dump() if (terms := row_terms(record)) else None,
        "mended": record.decision.mended,
        "gate_doubtful": relevance and is_doubtful(found, record.policy),
        "trace_id": record.trace_id,
    }


def row_terms(record: Record) -> RowTerms | None:
    if not record.turn or not record.terms:
        return None
    return RowTerms(
        phrase=record.terms.phrase,
        trusts_history=record.terms.trusts_history,
        may_mend=record.terms.may_mend,
        gated=record.turn.gated,
        scores=tuple(passage.score for passage in record.turn.passages),
        links=(*record.turn.links, *(passage.id for passage in record.turn.passages if passage.id)),
        refused=record.refused,
        calls_tool=record.findings.calls_tool,
    )


def _quote(quotes: Sequence[str]) -> str | list[str]:
    # Alone, a quote that starts like a list would be read back as one.
    alone = "".join(quotes)
    mistakable = alone.lstrip().startswith(("[", "(", "array(", EMPTY_TEXT))
    return list(quotes) if len(quotes) > 1 or mistakable else alone


def write_jsonl(rows: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
    stream.writelines(json.dumps(row) + "\n" for row in rows)


def write_csv(rows: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    for number, row in enumerate(rows):
        if not number:
            writer.writerow(row)
        writer.writerow(_cell(name, value) for name, value in row.items())


def _cell(name: str, value: Any) -> Any:
    if value == "" and name in ("answer", "quote"):
        return EMPTY_TEXT
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return safe_cell(value) if isinstance(value, str) else value
