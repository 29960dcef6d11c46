"""Lets long work on a pool stop when nobody waits for it, and stand aside for live requests."""

from collections.abc import Callable
from contextvars import ContextVar

pace: ContextVar[Callable[[], None] | None] = ContextVar("pace", default=None)


def checkpoint() -> None:
    """Call between steps of long work. A thread cannot be stopped from outside, so it has to ask."""
    if check := pace.get():
        check()
