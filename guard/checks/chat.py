"""Tells a question from the rest of what people say to a bot."""

from guard.core.turn import Turn


def as_conversation(turn: Turn, *, trusts_history: bool) -> Turn:
    """Marks small talk. With `trusts_history`, the bot's last reply is evidence for its own rewording."""
    return turn
