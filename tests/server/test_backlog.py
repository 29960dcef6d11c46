import asyncio
import socket
from contextlib import ExitStack

import uvloop

from guard.server.backlog import clearing_backlog


def test_a_burst_of_connections_is_taken_in_within_a_few_turns_of_the_loop():
    taken = []

    class Closing(asyncio.Protocol):
        def connection_made(self, transport):
            taken.append(transport)
            transport.close()

    async def burst():
        with socket.create_server(("127.0.0.1", 0), backlog=100) as listener, ExitStack() as stack:
            for _ in range(100):
                stack.enter_context(socket.create_connection(listener.getsockname()))
            with clearing_backlog(listener, Closing):
                for _ in range(10):
                    await asyncio.sleep(0)

    uvloop.run(burst())
    assert len(taken) == 100
