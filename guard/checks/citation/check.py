"""Citation, as one of the checks."""

from dataclasses import replace
from functools import partial

from guard.checks.case import Bench, Case
from guard.checks.citation.grounds import check_quotes, locate_each, locate_support
from guard.checks.conversation.claims import Statement
from guard.core.findings import Citation, Findings
from guard.text.sentences import Edit


async def citation(case: Case, bench: Bench) -> Findings:
    turn, found, quotes, limits = case.turn, case.findings, case.quotes, bench.settings.limits
    aside = found.calls_tool or found.small_talk
    if found.declined or (aside and not case.statements):
        return found
    if aside:
        work = partial(locate_each, case.statements, turn)
    elif quotes is None:
        work = partial(locate_support, case.statements or (Statement(turn.question, 0, 0),), turn)
    elif len(quotes) > limits.quotes or any(len(quote) > limits.quote_chars for quote in quotes):
        bench.limit("quotes" if len(quotes) > limits.quotes else "quote_chars")
        return replace(found, citation=Citation((quotes[0][: limits.quote_chars],), (None,)))
    else:
        work = partial(check_quotes, quotes, turn)
    return replace(found, citation=await bench.run("text", work))


def quote_edits(case: Case) -> tuple[Edit, ...]:
    """What becomes of the draft's quote lines when it is delivered."""
    cited = case.findings.citation
    if not (case.terms.rewrite and cited and cited.found and not cited.located):
        return () if case.terms.keep else case.split.cuts
    return tuple(
        Edit(quote.start, quote.end, case.turn.evidence[span.passage][span.start : span.end])
        for quote, span in zip(case.split.quotes, cited.spans, strict=False)
        if span
    )
