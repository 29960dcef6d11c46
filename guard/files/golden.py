"""Failures in production, as new rows for a golden set."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from guard.core.decision import Outcome
from guard.core.labels import Label, Source
from guard.core.record import Record
from guard.files.rows import UNANSWERABLE, good_rows

# A question with its history: "And abroad?" is a new question in each conversation.
Asked = tuple[str, ...]


def questions_in(path: Path) -> set[Asked]:
    return {_asked(row.question, row.history) for row in good_rows(path, needs_contexts=False)}


def golden_rows(
    records: Iterable[tuple[Record, Mapping[Source, Label]]], known: Collection[Asked] = ()
) -> list[dict[str, Any]]:
    """Of a question's failures the last is kept, since the documents may have changed."""
    rows = {}
    for record, labels in records:
        turn, label = record.turn, labels.get(Source.PERSON)
        if not (turn and turn.question.strip() and label):
            continue
        # A golden set tests retrieval too, so what counts is whether the documents hold the answer.
        answerable = label.answerable or (
            label.answerable if label.in_documents is None else label.in_documents
        )
        failure = _failure(record.decision.outcome, label, answerable)
        if failure and (asked := _asked(turn.question, turn.history)) not in known:
            rows[asked] = {
                "id": record.id,
                "question": turn.question,
                "reference": UNANSWERABLE if answerable is False else None,
                "answerable": answerable,
                "failure": failure,
                "note": label.note,
                "history": [asdict(message) for message in turn.history],
                "contexts": [passage.text for passage in turn.passages],
            }
    return list(rows.values())


def _failure(outcome: Outcome, label: Label, answerable: bool | None) -> str | None:
    if label.answerable is False and label.in_documents:
        return "retrieval_miss"
    if outcome is Outcome.ABSTAIN and answerable:
        return "false_abstention"
    if outcome is Outcome.ANSWER and answerable is False:
        return "missed_abstention"
    return "unfaithful" if label.faithful is False else None


def _asked(question: str, history: Iterable[Any]) -> Asked:
    said = (*(message.content for message in history), question)
    return tuple(" ".join(text.casefold().split()).rstrip("?!. ？。") for text in said)
