"""Tells a question from the rest of what people say to a bot."""

import re
from dataclasses import replace

from guard.checks.conversation.small_talk import Move, moves_of
from guard.checks.conversation.speech import Act, act_of
from guard.core.turn import Turn
from guard.text.sentences import sentences

# These close a reply, or offer a person. Saying yes to them asks nothing of the documents.
_NO_TOPIC = re.compile(
    r"\b(?:any(?:thing)? (?:else|other|more|further)|how (?:else )?(?:can|may) i|what (?:else )?can i"
    r"|how are you"
    r"|(?:does|did) th(?:at|is) (?:help|answer|make)|(?:was|is) th(?:at|is) (?:helpful|clear)"
    r"|(?:connect|transfer|put) you|(?:speak|talk) (?:to|with) (?:an?|some\w+)\b)",
    re.I,
)
_OFFER = re.compile(
    r"\bi can\b.*\bif you|\bif you\b.*\bi can\b|let me know if you(?:'d| would| want)"
    r"|\b(?:would you like|want (?:me )?to|do you want|(?:shall|should) i)\b",
    re.I,
)
_NAMED = re.compile(r"\b(?:I['’]m|I am|[Yy]ou are|[Mm]y name is|[Yy]our name is) ([A-Z]\w+)[,.!]")
_TAIL_CHARS = 600


def as_conversation(turn: Turn, *, trusts_history: bool) -> Turn:
    """Marks small talk. With `trusts_history`, the bot's last reply is evidence for its own rewording."""
    moves = moves_of(_without_bots_name(turn))
    if not moves:
        return turn
    if Move.REWORD in moves and trusts_history and (answer := _last_answer(turn)):
        return replace(turn, small_talk=True, rewords=True, facts=(*turn.facts, answer))
    asked = open_question(turn.last_reply)
    if moves == {Move.DENIAL} and asked and not _OFFER.search(asked):
        return turn
    if Move.ASSENT in moves and Move.HUMAN not in moves and asked:
        # "Ok, thanks" ends the matter, where "yes, thanks" takes the offer.
        closes = Move.SOCIAL in moves and not re.match(r"\W*(?:y|sure|ja|oui|s[ií])", turn.question, re.I)
        return replace(turn, small_talk=closes)
    return replace(turn, small_talk=True)


def open_question(reply: str) -> str:
    """What the bot asked or offered at the end of its reply, if that had a subject."""
    tail = reply[-_TAIL_CHARS:]
    asked = (tail[start:end] for start, end in sentences(tail))
    return " ".join(
        text
        for text in asked
        if (act_of(text) is Act.QUESTION or _OFFER.search(text)) and not _NO_TOPIC.search(text)
    )


def _without_bots_name(turn: Turn) -> str:
    """For "Thanks, Ava!", where the prompt or the bot's first reply gives that name."""
    first_reply = next((message.content for message in turn.history if message.role == "assistant"), "")
    for text in (*turn.facts[:1], first_reply):
        if named := _NAMED.search(text[:_TAIL_CHARS]):
            return re.sub(rf"\b{named[1]}\b", "bot", turn.question, flags=re.I)
    return turn.question


def _last_answer(turn: Turn) -> str:
    """The last reply that was more than a "You're welcome"."""
    replies = [message.content for message in turn.history if message.role == "assistant"][-3:]
    for reply in reversed(replies):
        head = reply[:_TAIL_CHARS]
        if any(act_of(head[start:end]) not in (Act.COURTESY, Act.QUESTION) for start, end in sentences(head)):
            return reply
    return ""
