"""The gate, as one of the checks."""

from dataclasses import replace
from functools import partial

from guard.checks.case import Bench, Case, Scorers
from guard.checks.gate.relevance import APP_SCORER, given_relevance, stated_facts
from guard.checks.gate.second_opinion import is_plausible
from guard.core.findings import Findings
from guard.core.turn import Turn

_TRIVIA = 0.5


async def gate(case: Case, bench: Bench) -> Findings:
    turn, found, own = case.turn, case.findings, bench.settings.gate
    if turn.small_talk or not turn.gated:
        return found
    if not turn.passages and not await bench.run("text", partial(stated_facts, turn)):
        return replace(found, no_context=True)
    # Without a threshold of the user's own, there is no telling what another scale's scores mean.
    trusted = bench.settings.app.scores or (own.min_score is not None and own.scorer in (None, APP_SCORER))
    if not (trusted and turn.passages and (relevance := given_relevance(turn))):
        work = partial(bench.scorers.relevance, turn, None if bench.exact else own.threshold)
        relevance = await bench.run("remote" if own.url else "model", work)
    low = relevance.score < own.threshold
    # Retrieval found nothing, and the system prompt's own facts are no help either.
    found = replace(found, no_context=low and not turn.passages, relevance=relevance)
    if (low or turn.trivia >= _TRIVIA) and bench.settings.verifies:
        return await bench.run("model", partial(with_second_opinion, found, turn, bench.scorers))
    return found


def with_second_opinion(found: Findings, turn: Turn, scorers: Scorers) -> Findings:
    """`found` has a relevance, and `turn` has been read."""
    assert found.relevance
    plausible = _second_opinion(turn, scorers)
    # Trivia can pass the reranker on an earlier question's words, or in a language that it cannot read.
    unvouched = found.unvouched or (turn.trivia >= _TRIVIA and not plausible)
    return replace(found, relevance=replace(found.relevance, plausible=plausible), unvouched=unvouched)


def _second_opinion(turn: Turn, scorers: Scorers) -> bool:
    embedder = scorers.embedder()
    return embedder is not None and is_plausible(turn, embedder)
