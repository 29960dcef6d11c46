"""What the user's message and the draft say, which every check builds on. Both readings run on a lane."""

from dataclasses import replace

from guard.checks.case import Case, Scorers
from guard.checks.citation.quote_lines import SplitReply, split_reply
from guard.checks.conversation.message import as_conversation
from guard.checks.conversation.reply import Reader
from guard.core.settings import Settings
from guard.text.structured import prose_of


def read_message(case: Case, settings: Settings, scorers: Scorers) -> Case:
    turn = as_conversation(case.turn, scorers.embedder(), trusts_history=case.terms.trusts_history)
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
    quotes = (*(quote.text for quote in split.quotes), *filter(None, draft.quotes or ()))
    asked = terms.asked or draft.quotes is not None
    reading = Reader(turn, scorers.embedder()).read(split.answer, terms.phrase, quoted=bool(quotes))

    found = replace(case.findings, small_talk=False)
    if draft.calls_tool:
        found = replace(found, calls_tool=True)
    elif draft.refused or (reading.declines and (not reading.states_fact or (asked and not quotes))):
        found = replace(found, declined=True)
    elif turn.small_talk or not reading.states_fact:
        found = replace(found, small_talk=True)
    if not found.declined and reading.statements and (turn.small_talk or not reading.states_fact):
        found = replace(found, unvouched=True)
    return replace(
        case,
        findings=found,
        split=split,
        statements=reading.statements,
        states_fact=reading.states_fact,
        quotes=quotes if quotes or asked else None,
    )
