"""Tells a question from the rest of what people say to a bot."""

from dataclasses import replace

from guard.checks.conversation.statements import split_answer
from guard.core.roles import Act, Embedder, Move
from guard.core.turn import Turn
from guard.text.tokens import content_words

# Small talk is not asked for a quote, so that guess must be the surer. Either way the reply is verified.
_SURELY_SOCIAL, _SURELY_SPECIFIC = 0.6, 0.75
# A message with this many topical words, most of them the evidence's own, needs no model to be a question.
_TOPICAL_WORDS, _TOPICAL_SHARE = 3, 0.7
_HEAD_CHARS, _SAMPLE_CHARS = 600, 20_000


def as_conversation(turn: Turn, embedder: Embedder | None, *, trusts_history: bool) -> Turn:
    """With `trusts_history`, the bot's last answer is evidence for its own rewording."""
    if not embedder or _is_topical(turn):
        return turn
    moves = embedder.moves(turn.question)
    trivia = moves[Move.GENERAL_KNOWLEDGE]
    specific = moves[Move.QUESTION] + trivia
    turn = replace(turn, general=specific < _SURELY_SPECIFIC, trivia=trivia)
    # "Sum that up" means the last answer if there is one, and else the passages.
    answer = _last_answer(turn, embedder) if turn.general and moves[Move.SMALL_TALK] < 0.5 else ""
    if moves[Move.SMALL_TALK] + moves[Move.REWORDING] * bool(answer) >= _SURELY_SOCIAL:
        turn = replace(turn, small_talk=True)
    if answer and trusts_history and specific < 0.5:
        # A recorded turn has that answer among its facts already.
        return replace(turn, rewords=True, facts=tuple(dict.fromkeys((*turn.facts, answer))))
    return turn


def _is_topical(turn: Turn) -> bool:
    words = set(content_words(turn.question[:_HEAD_CHARS]))
    if len(words) < _TOPICAL_WORDS:
        return False
    shared = words.intersection(content_words(" ".join(each.text for each in turn.passages)[:_SAMPLE_CHARS]))
    return len(shared) >= _TOPICAL_SHARE * len(words)


def _last_answer(turn: Turn, embedder: Embedder) -> str:
    """The last reply that was more than a "You're welcome"."""
    replies = [message.content for message in turn.history if message.role == "assistant"][-3:]
    for reply in reversed(replies):
        if any(embedder.acts(piece.text)[Act.FACT] >= 0.5 for piece in split_answer(reply[:_HEAD_CHARS])):
            return reply
    return ""
