"""What the user's message and the draft say, which every check builds on. Both readings run on a lane."""

from dataclasses import replace

from guard.checks.case import Case, Scorers
from guard.checks.citation.quote_lines import SplitReply, split_reply
from guard.checks.conversation.chat import as_conversation
from guard.checks.conversation.claims import read_answer
from guard.checks.conversation.self_reports import only_repeats, self_reports
from guard.core.settings import Settings
from guard.text.structured import prose_of


def read_message(case: Case, settings: Settings, scorers: Scorers) -> Case:
    turn = as_conversation(case.turn, trusts_history=case.terms.trusts_history)
    if turn.rewords and turn.facts[-1:] == case.turn.facts[-1:]:
        # A recorded turn has the answer to reword among its facts already.
        turn = replace(turn, facts=case.turn.facts)
    return replace(case, turn=turn, findings=replace(case.findings, small_talk=turn.small_talk))


def read_draft(case: Case, settings: Settings, scorers: Scorers) -> Case:
    draft, turn, terms = case.draft, case.turn, case.terms
    assert draft
    if draft.structured:
        split = SplitReply((), (), prose_of(draft.text))
    elif settings.citation.enabled:
        split = split_reply(draft.text, asked=terms.asked)
    else:
        split = SplitReply((), (), draft.text)
    reading = read_answer(split.answer, terms.phrase, social=turn.small_talk)
    reports = self_reports(turn)
    statements = tuple(each for each in reading.statements if not only_repeats(each.text, reports))
    if not (statements or reading.asks or turn.small_talk or draft.calls_tool):
        # The user's own words, given back, are no answer.
        statements = reading.statements
    quotes = (*(quote.text for quote in split.quotes), *filter(None, draft.quotes or ()))
    asked = terms.asked or draft.quotes is not None

    found = replace(case.findings, small_talk=False)
    if draft.calls_tool:
        found = replace(found, calls_tool=True)
    elif draft.refused or reading.declines or (asked and reading.opens_with_gap and not quotes):
        found = replace(found, declined=True)
    elif turn.small_talk or (reading.asks and not statements):
        found = replace(found, small_talk=True)
    given = quotes if quotes or asked else None
    return replace(case, findings=found, split=split, statements=statements, quotes=given)
