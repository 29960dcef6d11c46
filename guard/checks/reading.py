"""What the user's message and the draft say, which every check builds on. Both readings run on a lane."""

import re
from dataclasses import replace
from itertools import islice

from guard.checks.case import Case, Scorers
from guard.checks.citation.quote_lines import SplitReply, split_reply
from guard.checks.conversation.message import as_conversation
from guard.checks.conversation.reply import Reader
from guard.checks.literals.missing import MAX_MISSING
from guard.core.settings import Settings
from guard.core.turn import Draft, Terms, Turn
from guard.text.links import LINK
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
    if turn.rewords and settings.has_flagged(turn.facts[-1]):
        # Or its rewording would bring the same words without their mark.
        turn = replace(turn, rewords=False, facts=case.turn.facts)
    return replace(case, turn=turn, findings=replace(case.findings, small_talk=turn.small_talk))


def read_draft(case: Case, settings: Settings, scorers: Scorers) -> Case:
    draft, turn, terms = case.draft, case.turn, case.terms
    assert draft
    split = _split(draft, turn, terms, settings)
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


def _split(draft: Draft, turn: Turn, terms: Terms, settings: Settings) -> SplitReply:
    if draft.replayed:
        return SplitReply((), (), draft.text)
    # A tag inside one of JSON's strings is text.
    is_json = draft.structured and draft.text.lstrip().startswith(("{", "["))
    reasoning = () if is_json else reasoning_in(draft.text, (*turn.evidence, *turn.typed))
    text = edited(draft.text, reasoning)
    split = SplitReply((), (), text)
    if draft.structured:
        prose = prose_of(text)
        links = (link[0] for link in _new_links(text, turn) if link[0] not in prose)
        split = SplitReply((), (), "\n".join((prose, *links)))
    elif settings.citation.enabled:
        split = split_reply(text, asked=terms.asked)
        if terms.keep:
            split = split.sparing([link.span() for link in _new_links(text, turn)], text)
    return split.around(reasoning, len(draft.text)) if reasoning else split


def _new_links(text: str, turn: Turn) -> list[re.Match[str]]:
    """A source that is named beside the answer is not read, but its link reaches the user all the same."""
    shown = {*LINK.findall(" ".join((*turn.links, *turn.evidence)))}
    return list(islice((link for link in LINK.finditer(text) if link[0] not in shown), MAX_MISSING))
