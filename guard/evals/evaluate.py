"""Takes a golden set through a bot and a grader."""

import hashlib
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from guard.checks.case import Case
from guard.core.errors import InputError
from guard.core.settings import Settings
from guard.core.turn import Draft, Message, Passage, Terms, Turn
from guard.evals.judged import JudgedGrader
from guard.evals.local import LocalGrader
from guard.evals.metrics import Grader, score
from guard.evals.partial import split_partial
from guard.evals.run import METRICS, Outcome, Result, Run
from guard.evals.targets import Reply, Target, recorded
from guard.files.rows import BadRow, Row, read_rows
from guard.runtime.library import Guard, case_of
from guard.scoring.hub import cache_folder
from guard.text.sentences import well_formed

_BAD_ROWS_SHOWN = 20
# The guard only reads the answers, until the local grader asks for its claim checker. Nobody waits for it.
_GRADING: dict[str, Any] = {
    "gate": {"enabled": False},
    "citation": {"enabled": True},
    "faithfulness": {"mode": "off", "checker": "local"},
    "limits": {"check_seconds": 3600},
}
# None of these holds a key or an address.
_RECORDED = {
    "mode": True,
    "abstain": True,
    "gate": {"enabled", "model", "min_score", "reader"},
    "citation": True,
    "faithfulness": True,
    "judge": {"model", "temperature"},
}


def evaluate(
    file: Path | str,
    settings: Settings,
    *,
    metrics: Sequence[str] = METRICS,
    target: Target | None = None,
    model: str | None = None,
    cache: Path | None = None,
    concurrency: int = 4,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Run:
    rows = _read(file, needs_contexts=target is None)
    guard = Guard(settings.narrowed(_GRADING))
    grader: Grader = LocalGrader(guard)
    if settings.judge.model or settings.judge.base_url:
        grader = JudgedGrader(settings, cache or cache_folder() / "judge")

    def examine(row: Row) -> Result:
        reply = target.ask(row) if target else recorded(row)
        result = _result(row, reply, guard)
        history = tuple(Message(each.role, each.content) for each in row.history)
        turn = Turn(result.question, tuple(map(Passage, reply.passages)), history, row.facts)
        claimed = result.answer or ""
        if result.outcome == "answered":
            claimed, result.declined = split_partial(claimed, partial(_declines, guard, turn))
        score(result, claimed, turn, reply.unseen, list(methods), grader)
        return result

    results = []
    pool = ThreadPoolExecutor(concurrency)
    try:
        methods = {name: grader.prepare(name) for name in METRICS if name in metrics}
        for result in pool.map(examine, rows):
            results.append(result)
            progress(len(results), len(rows))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        guard.close()
    # Answers and passages are the bot's part, so they may change while the set stays the same.
    asked = sorted(json.dumps([r.question, r.earlier, r.reference, r.answerable]) for r in results)
    return Run(
        guard_eval=1,
        made=datetime.now(UTC).isoformat(timespec="seconds"),
        set=well_formed(str(file)),
        set_digest=hashlib.sha256("".join(asked).encode()).hexdigest()[:12],
        target=target.name if target else None,
        model=model,
        corpus_version=settings.corpus_version,
        judge=settings.judge.model,
        methods=methods,
        settings=settings.model_dump(mode="json", include=_RECORDED),  # type: ignore[arg-type]
        rows=results,
    )


def _read(file: Path | str, *, needs_contexts: bool) -> list[Row]:
    """All of it first: a mean over the rows that happened to be readable would mislead."""
    read = list(read_rows(file, needs_contexts=needs_contexts))
    if bad := [row.message for row in read if isinstance(row, BadRow)]:
        more = [f"And {len(bad) - _BAD_ROWS_SHOWN} more."] if len(bad) > _BAD_ROWS_SHOWN else []
        raise InputError("\n".join(bad[:_BAD_ROWS_SHOWN] + more))
    return [row for row in read if isinstance(row, Row)]


def _declines(guard: Guard, turn: Turn, text: str) -> bool:
    return guard.assess(Case(turn, Terms(guard.settings.abstain.phrase), Draft(text))).findings.declined


def _result(row: Row, reply: Reply, guard: Guard) -> Result:
    # A trim's notice is the guard's, and no claim of the bot's.
    text = well_formed(reply.text or "").strip().removesuffix(guard.settings.mend.notice).rstrip()
    case, abstain = case_of(guard.settings, row.question, (), text), guard.settings.abstain
    # The bot may answer in another language than the question's.
    phrases = (abstain.phrase, *abstain.phrases.values())
    read = [guard.assess(replace(case, terms=Terms(phrase))) for phrase in phrases]
    outcome: Outcome = "answered"
    reason = reply.reason
    if reply.decision == "error":
        outcome = "error"
    elif reply.decision == "abstain":
        outcome = "abstained"
    elif not text:
        outcome, reason = "unknown", "The row has no answer. Record one, or ask a bot with --target."
    elif any(each.findings.declined for each in read):
        outcome = "abstained"
    reference = well_formed(row.reference or "").strip() or None
    return Result(
        id=well_formed(str(row.line if row.id is None else row.id)),
        question=well_formed(row.question),
        earlier=tuple(well_formed(each.content) for each in row.history if each.role == "user"),
        reference=reference,
        answerable=True if row.answerable is None and reference else row.answerable,
        faithful=row.faithful,
        answer=read[0].answer or None,
        outcome=outcome,
        reason=reason,
    )
