"""Where scripts/test-clients installs the real apps, and how to run one."""

import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.servers import eventually

INSTALLED = Path(os.environ.get("CLIENTS_FOLDER") or Path(__file__).parents[2] / ".clients")


@contextmanager
def running(command, environment, folder, port, health):
    """Gives a client of the app, once it replies at `health`."""
    log = folder / "app.log"
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)} | environment
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, cwd=folder, stdout=output, stderr=output) as app,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=300) as client,
    ):

        def is_up():
            assert app.poll() is None, log.read_text()[-3000:]
            with suppress(httpx.TransportError):
                return client.get(health).is_success

        try:
            eventually(is_up, 900, every=1)
            yield client
        finally:
            app.kill()
