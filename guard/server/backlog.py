"""Takes waiting connections in together.

uvloop accepts one for each turn of its loop. A busy worker's turns are long, so a burst would wait unseen in
the kernel, where no limit sheds it and no metric shows it.
"""

import asyncio
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# Few enough that one worker does not take a whole burst from the others.
_AT_ONCE = 128


@contextmanager
def clearing_backlog(listener: socket.socket, protocol: Callable[[], asyncio.Protocol]) -> Iterator[None]:
    """It works beside the loop's own server on `listener`, which still deals with errors in accepting."""
    loop = asyncio.get_running_loop()
    opening: set[asyncio.Task[None]] = set()

    async def serve(connection: socket.socket) -> None:
        with suppress(OSError):
            await loop.connect_accepted_socket(protocol, connection)

    def accept() -> None:
        with suppress(OSError):
            for _ in range(_AT_ONCE):
                task = loop.create_task(serve(copy.accept()[0]))
                opening.add(task)
                task.add_done_callback(opening.discard)

    with listener.dup() as copy:
        copy.setblocking(False)
        loop.add_reader(copy, accept)
        try:
            yield
        finally:
            loop.remove_reader(copy)
