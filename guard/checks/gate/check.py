"""The gate, as one of the checks."""

from dataclasses import replace
from functools import partial

from guard.checks.case import Bench, Case
from guard.checks.gate.relevance import APP_SCORER, given_relevance, stated_facts
from guard.core.findings import Findings


async def gate(case: Case, bench: Bench) -> Findings:
    turn, found, own = case.turn, case.findings, bench.settings.gate
    if turn.small_talk or not turn.gated:
        return found
    if not turn.passages and not await bench.run("text", partial(stated_facts, turn)):
        return replace(found, no_context=True)
    # Without a threshold of the user's own, there is no telling what another scale's scores mean.
    trusted = bench.settings.app.scores or (own.min_score is not None and own.scorer in (None, APP_SCORER))
    if trusted and turn.passages and (given := given_relevance(turn)):
        return replace(found, relevance=given)
    work = partial(bench.scorers.relevance, turn, None if bench.exact else own.threshold)
    relevance = await bench.run("remote" if own.url else "model", work)
    # Retrieval found nothing, and the system prompt's own facts are no help either.
    no_context = not turn.passages and relevance.score < own.threshold
    return replace(found, no_context=no_context, relevance=relevance)
