import socket

import pytest


@pytest.fixture
def dead_port():
    """Bound but not listening, so that connections are refused and nothing else can take it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
