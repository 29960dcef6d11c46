"""All that can be told of a draft without a model: whether it declines, what it states, what it cites."""

from dataclasses import dataclass, field, replace

from guard.checks.citation.grounds import check_quotes, locate_each, locate_support
from guard.checks.citation.quote_lines import SplitReply, split_reply
from guard.checks.conversation.claims import Statement, read_answer
from guard.checks.conversation.self_reports import only_repeats, self_reports
from guard.core.findings import Citation, Findings
from guard.core.settings import Limits
from guard.core.turn import Draft, Turn
from guard.text.sentences import Edit
from guard.text.structured import prose_of


@dataclass(frozen=True, slots=True)
class Terms:
    """What the model was told, and what is to become of its quotes."""

    phrase: str
    cite: bool = True
    # Someone asked for a quote, so a reply without one has failed.
    asked: bool = False
    keep: bool = False
    # The app looks for its quote in the passage, character for character.
    rewrite: bool = False
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True, slots=True)
class Examined:
    draft: str
    answer: str
    statements: tuple[Statement, ...]
    # What turns the draft into the text to deliver.
    edits: tuple[Edit, ...]
    findings: Findings
    # The limit that its quotes passed.
    limit: str | None = None


def examine(draft: Draft, turn: Turn, terms: Terms, found: Findings) -> Examined:
    if draft.structured:
        split = SplitReply((), (), prose_of(draft.text))
    else:
        split = split_reply(draft.text, asked=terms.asked) if terms.cite else SplitReply((), (), draft.text)
    reading = read_answer(split.answer, terms.phrase, social=turn.small_talk)
    reports = self_reports(turn)
    statements = tuple(each for each in reading.statements if not only_repeats(each.text, reports))
    if not (statements or reading.asks or turn.small_talk or draft.calls_tool):
        # The user's own words, given back, are no answer.
        statements = reading.statements
    quotes = [*(quote.text for quote in split.quotes), *(quote for quote in draft.quotes or () if quote)]
    asked = terms.asked or draft.quotes is not None
    citation, limit = None, _passed_limit(quotes, terms.limits)

    if draft.calls_tool:
        found = replace(found, calls_tool=True)
        citation = locate_each(statements, turn) if statements and terms.cite else None
    elif draft.refused or reading.declines or (asked and reading.opens_with_gap and not quotes):
        found = replace(found, declined=True)
    elif not statements and (turn.small_talk or reading.asks):
        found = replace(found, small_talk=True)
    elif turn.small_talk:
        found = replace(found, small_talk=True)
        citation = locate_each(statements, turn) if terms.cite else None
    elif terms.cite and limit:
        citation = Citation((quotes[0][: terms.limits.quote_chars],), (None,))
    elif terms.cite and (quotes or asked):
        citation = check_quotes(quotes, turn)
    elif terms.cite:
        citation = locate_support(statements or (Statement(turn.question, 0, 0),), turn)

    edits = () if terms.keep else split.cuts
    if terms.rewrite and citation and citation.found and not citation.located:
        edits = _as_in_passages(split, citation, turn)
    return Examined(draft.text, split.answer, statements, edits, replace(found, citation=citation), limit)


def _passed_limit(quotes: list[str], limits: Limits) -> str | None:
    if len(quotes) > limits.quotes:
        return "quotes"
    return "quote_chars" if any(len(quote) > limits.quote_chars for quote in quotes) else None


def _as_in_passages(split: SplitReply, citation: Citation, turn: Turn) -> tuple[Edit, ...]:
    return tuple(
        Edit(quote.start, quote.end, turn.evidence[span.passage][span.start : span.end])
        for quote, span in zip(split.quotes, citation.spans, strict=False)
        if span
    )
