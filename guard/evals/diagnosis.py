"""Which part of the bot to fix, for one row or for the set."""

from collections.abc import Mapping

from guard.evals.run import (
    ANSWER_RATE,
    CORRECT_ABSTENTION,
    FAITHFULNESS,
    PRECISION,
    RECALL,
    RELEVANCY,
    TARGETS,
    Result,
    Run,
)

ADVICE = {
    "retrieval": "The passages lack what the reference says. Look at chunking, the query and top-k.",
    "ranking": "Useful passages stand below useless ones. Add or tune a reranker.",
    "prompt or model": "Answers say what the passages do not. Tighten the prompt, or change the model.",
    "dodging": "Answers keep to the passages but miss the question. Ask for a direct answer.",
    "false abstention": "Answerable questions are refused. See each row's reason, and run `guard tune`.",
    "missed abstention": "Questions that the documents cannot answer get answers. Guard the bot, or tune it.",
    "not scored": "Some rows have no score, and may hide a fault.",
}
# The share of answerable questions that may be refused before the set's diagnosis says so.
_TARGETS = TARGETS | {ANSWER_RATE: 0.90}


def diagnose_row(row: Result) -> list[str]:
    scores = dict(row.scores)
    if row.outcome == "abstained":
        scores.pop(RELEVANCY, None)
    return _faults(scores) + (["not scored"] if row.unscored else [])


def diagnose_set(run: Run) -> list[str]:
    scores = {}
    for name in run.names:
        # An abstention's 0 for relevancy is a refusal, which has a diagnosis of its own.
        rows = [row for row in run.rows if name != RELEVANCY or row.outcome == "answered"]
        if values := [row.scores[name] for row in rows if name in row.scores]:
            scores[name] = sum(values) / len(values)
    return _faults(scores) + (["not scored"] if any(row.unscored for row in run.rows) else [])


def shortfall(row: Result) -> float:
    """For sorting. A reply that failed comes first, and a missing score counts for a little."""
    below = sum(max(0, _TARGETS.get(name, 0) - value) for name, value in row.scores.items())
    return below + 0.01 * len(row.unscored) + 10 * (row.outcome == "error")


def _faults(scores: Mapping[str, float]) -> list[str]:
    low = {name for name, value in scores.items() if value < _TARGETS.get(name, 0) - 1e-9}
    # Without the facts, nothing later in the bot could have done well.
    if RECALL in low:
        found = {"retrieval": True}
    else:
        found = {
            "ranking": PRECISION in low,
            "prompt or model": FAITHFULNESS in low,
            "dodging": RELEVANCY in low and FAITHFULNESS not in low,
            "false abstention": ANSWER_RATE in low,
        }
    found["missed abstention"] = CORRECT_ABSTENTION in low
    return [fault for fault, present in found.items() if present]
