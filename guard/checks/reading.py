"""What the user's message and the draft say, which every check builds on. Both readings run on a lane."""

from dataclasses import replace

from guard.checks.case import Case, Scorers
from guard.checks.citation.quote_lines import SplitReply, split_reply
from guard.checks.conversation.message import as_conversation
from guard.checks.conversation.reply import Reader
from guard.core.settings import Settings
from guard.core.turn import Draft, Turn
from guard.text.reasoning import reasoning_in, without_reasoning
from guard.text.sentences import edited
from guard.text.structured import prose_of


def read_message(case: Case, settings: Settings, scorers: Scorers) -> Case:
    # Apps send replies back as they came, and a model's reasoning is no evidence for its next answer.
    history = tuple(
        replace(each, content=without_reasoning(each.content, case.turn.evidence))
        if each.role == "assistant"
        else each
        for each in case.turn.history
    )
    turn = replace(case.turn, history=history)
    turn = as_conversation(turn, scorers.embedder(), trusts_history=case.terms.trusts_history)
    return replace(case, turn=turn, findings=replace(case.findings, small_talk=turn.small_talk))


def read_draft(case: Case, settings: Settings, scorers: Scorers) -> Case:
    draft, turn, terms = case.draft, case.turn, case.terms
    assert draft
    split = _split(draft, turn, settings, asked=terms.asked)
    quotes = (*(quote.text for quote in split.quotes), *filter(None, draft.quotes or ()))
    asked = terms.asked or draft.quotes is not None
    reading = Reader(turn, scorers.embedder()).read(split.answer, terms.phrase, quoted=bool(quotes))

    found = replace(case.findings, small_talk=False)
    if draft.calls_tool:
        found = replace(found, calls_tool=True)
    elif draft.refused or (reading.declines and (not reading.states_fact or (asked and not quotes))):
        found = replace(found, declined=True)
    elif not reading.states_fact or (turn.small_talk and (turn.rewords or not quotes)):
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


def _split(draft: Draft, turn: Turn, settings: Settings, *, asked: bool) -> SplitReply:
    # A tag inside one of JSON's strings is text.
    is_json = draft.structured and draft.text.lstrip().startswith(("{", "["))
    reasoning = () if is_json else reasoning_in(draft.text, (*turn.evidence, *turn.typed))
    text = edited(draft.text, reasoning)
    if draft.structured:
        split = SplitReply((), (), prose_of(text))
    else:
        split = split_reply(text, asked=asked) if settings.citation.enabled else SplitReply((), (), text)
    return split.around(reasoning, len(draft.text)) if reasoning else split
