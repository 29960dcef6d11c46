import socket

import pytest

from guard.core.errors import InputError
from guard.server.ports import listen


def test_accepted_connections_do_not_wait_to_fill_a_packet():
    with (
        listen("127.0.0.1", 0, "server") as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.parametrize(("section", "way_out"), [("server", "--port"), ("admin", "GUARD_ADMIN__PORT")])
def test_a_port_in_use_names_the_setting_to_change(section, way_out):
    with listen("127.0.0.1", 0, section) as taken, pytest.raises(InputError, match=f"in use.*{way_out}"):
        listen(*taken.getsockname(), section)
