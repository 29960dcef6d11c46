"""The real supervisor around an app with no models. Files in the working folder steer it."""

import asyncio
import os
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.responses import PlainTextResponse, StreamingResponse
from starlette.routing import Route

from guard.core.errors import GuardError, ModelError
from guard.core.settings import Settings
from guard.telemetry.metrics import Metrics


def build():
    if Path("broken").exists():
        raise ModelError("gate.model: no such model.")
    while Path("loading").exists():
        time.sleep(0.02)
    Metrics().limit("loaded")

    @asynccontextmanager
    async def lifespan(app):
        yield
        Path(f"flushed-{os.getpid()}").touch()

    async def slowly():
        yield "begun\n"
        while not Path("finish").exists():
            await asyncio.sleep(0.02)
        yield "finished\n"

    async def hang(request):
        time.sleep(600)

    routes = [
        Route("/hang", hang),
        Route("/pid", lambda request: PlainTextResponse(str(os.getpid()))),
        Route("/slow", lambda request: StreamingResponse(slowly())),
    ]
    return Starlette(routes=routes, lifespan=lifespan)


if __name__ == "__main__":
    from guard.server import pool
    from guard.server.supervisor import supervise

    if Path("impatient").exists():
        pool.SILENT_SECONDS, pool.HUNG_SECONDS = 1, 3

    try:
        supervise(
            lambda: Settings(server={"port": 0, "workers": sys.argv[1]}, admin={"port": 0}),
            lambda: None,
            lambda: build,
        )
    except GuardError as error:
        sys.exit(str(error))
