"""Which part of the bot to fix, for one row or for the set."""

from collections.abc import Collection, Sequence

from guard.evals.run import (
    ANSWER_RATE,
    CORRECT_ABSTENTION,
    FAITHFULNESS,
    PRECISION,
    RECALL,
    RELEVANCY,
    STAND_IN,
    TARGETS,
    Result,
    Run,
    is_below,
)

MODEL_AT_FAULT = "prompt or model"
ADVICE = {
    "retrieval": "The passages lack what the reference says. Look at chunking, the query and top-k.",
    "ranking": "Useful passages stand below useless ones. Add or tune a reranker.",
    MODEL_AT_FAULT: "Answers say what the passages do not. Tighten the prompt, or change the model.",
    "dodging": "Answers keep to the passages but miss the question. Ask for a direct answer.",
    "false abstention": "Answerable questions are refused. See each row's reason, and run `guard tune`.",
    "missed abstention": "Questions that the documents cannot answer get answers. Guard the bot, or tune it.",
    "not scored": "Some rows have no score, and may hide a fault.",
}


def diagnose_row(row: Result) -> list[str]:
    # Without the facts, nothing later in the bot could have done well.
    low = {RECALL} if _lacks_facts(row) else _low([row])
    return _faults(low) + (["not scored"] if row.unscored else [])


def diagnose_set(run: Run, missed: Collection[str] = ()) -> list[str]:
    """`missed` names the metrics that failed a gate, which may be stricter than the targets."""
    served = [row for row in run.rows if not _lacks_facts(row)]
    overall = _low(run.rows)
    # A later part is blamed only for the rows where retrieval gave it the facts.
    low = _low(served) | {name for row in served for name in _low([row]) if name in missed}
    starved = len(served) < len(run.rows)
    fell = RECALL in missed and any(row.not_retrieved for row in run.rows)
    if fell or (starved and (overall | set(missed)) - low - {CORRECT_ABSTENTION}):
        low.add(RECALL)
    return _faults(low) + (["not scored"] if any(row.unscored for row in run.rows) else [])


def trust(run: Run) -> str | None:
    """How far the local checker's faithfulness scores can be trusted. Labelled rows measure it."""
    if not run.methods.get(FAITHFULNESS, "").startswith(STAND_IN):
        return None
    scored = [row for row in run.rows if FAITHFULNESS in row.scores]
    told = []
    for label, name in ((True, "faithful"), (False, "unfaithful")):
        if flagged := [bool(row.unsupported) for row in scored if row.faithful is label]:
            told.append(f"{sum(flagged)} of {len(flagged)} labelled {name}")
    measured = (
        f"Of this set's answers, it flagged {' and '.join(told)}."
        if told
        else 'Add a "faithful" column of yes or no, and this line will say how often it agrees with you.'
    )
    return (
        "Faithfulness was scored by a small local model, which flags some sound sentences and misses some "
        f"faults. Trust it to compare two runs and to pick rows to read, not as a verdict. {measured} Before "
        "you change the bot, read the flagged sentences in --report, or score again with judge.model set."
    )


def shortfall(row: Result) -> float:
    """For sorting. A reply that failed comes first, and a missing score counts for a little."""
    below = sum(max(0, TARGETS.get(name, 0) - value) for name, value in row.scores.items())
    return below + 0.01 * len(row.unscored) + 10 * (row.outcome == "error")


def _lacks_facts(row: Result) -> bool:
    """Without recall, the sign is that no passage was useful."""
    return RECALL in _low([row]) if RECALL in row.scores else row.scores.get(PRECISION) == 0


def _low(rows: Sequence[Result]) -> set[str]:
    low = set()
    for name, target in TARGETS.items():
        # An abstention's 0 for relevancy is a refusal, which has a diagnosis of its own.
        counted = (row for row in rows if name != RELEVANCY or row.outcome == "answered")
        values = [row.scores[name] for row in counted if name in row.scores]
        if values and is_below(sum(values) / len(values), target):
            low.add(name)
    return low


def _faults(low: set[str]) -> list[str]:
    found = {
        "retrieval": RECALL in low,
        "ranking": PRECISION in low,
        MODEL_AT_FAULT: FAITHFULNESS in low,
        "dodging": RELEVANCY in low and FAITHFULNESS not in low,
        "false abstention": ANSWER_RATE in low,
        "missed abstention": CORRECT_ABSTENTION in low,
    }
    return [fault for fault, present in found.items() if present]
