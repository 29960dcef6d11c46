"""Citation, as one of the checks."""

from dataclasses import replace
from functools import partial

from guard.checks.case import Bench, Case, Scorers
from guard.checks.citation.grounds import check_quotes, locate_each, locate_support
from guard.checks.conversation.reply import Reader
from guard.core.findings import Citation, Findings
from guard.text.sentences import Edit


async def citation(case: Case, bench: Bench) -> Findings:
    turn, found, quotes, limits = case.turn, case.findings, case.quotes, bench.settings.limits
    if found.declined or not (case.states_fact or (quotes and not found.calls_tool)):
        return found
    if found.calls_tool:
        work = partial(_beside_tool_call, case, bench.scorers)
    elif quotes is None or (found.small_talk and not quotes):
        work = partial(_locate, case, bench.scorers)
    elif len(quotes) > limits.quotes or any(len(quote) > limits.quote_chars for quote in quotes):
        bench.limit("quotes" if len(quotes) > limits.quotes else "quote_chars")
        return replace(found, citation=Citation((quotes[0][: limits.quote_chars],), (None,)))
    else:
        return replace(found, citation=await bench.run("text", partial(check_quotes, quotes, turn)))
    return replace(found, citation=await bench.run("model", work))


def _locate(case: Case, scorers: Scorers) -> Citation:
    return locate_support(case.statements, case.turn, scorers.embedder())


def _beside_tool_call(case: Case, scorers: Scorers) -> Citation:
    reader = Reader(case.turn, scorers.embedder())
    return locate_each(list(filter(reader.states_fact, case.statements)), case.turn)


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
