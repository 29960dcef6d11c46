"""Tells a request that the server's shutdown cuts off from one whose caller has left."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from guard.core.errors import Stopping


@contextmanager
def noticing_shutdown() -> Iterator[None]:
    """ASGI has no word for it, but uvicorn says why it cancels. Any other cancellation goes on its way."""
    try:
        yield
    except asyncio.CancelledError as cancelled:
        if "shutdown" not in str(cancelled) or not (task := asyncio.current_task()):
            raise
        task.uncancel()
        raise Stopping("The guard is shutting down, and could not finish this request. Try again.") from None
