"""The app on the admin port."""

from collections.abc import Callable
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import REGISTRY, CollectorRegistry
from prometheus_client.exposition import choose_encoder
from prometheus_client.multiprocess import MultiProcessCollector
from sqlalchemy import Engine

from guard.core.settings import Settings
from guard.review.access import authorise
from guard.review.decisions import decision_routes


def create_admin(
    settings: Settings, engine: Engine, ready: Callable[[], bool], metrics_folder: Path | None = None
) -> FastAPI:
    """`/metrics` adds up the workers' files in `metrics_folder`; without one it shows this process."""
    app = FastAPI(openapi_url=None)
    registry = REGISTRY
    if metrics_folder:
        registry = CollectorRegistry()
        MultiProcessCollector(registry, str(metrics_folder))

    @app.get("/metrics")
    def metrics() -> Response:
        # Not OpenMetrics, which forbids the sum of a histogram with negative buckets, as the gate's has.
        encode, media_type = choose_encoder("text/plain")
        return Response(encode(registry), media_type=media_type)

    @app.api_route("/healthz", methods=["GET", "HEAD"])
    async def healthz() -> Response:
        return JSONResponse({"status": "ok"})

    @app.api_route("/readyz", methods=["GET", "HEAD"])
    async def readyz() -> Response:
        return JSONResponse({"status": "ready"}) if ready() else JSONResponse({"status": "not ready"}, 503)

    async def allowed(request: Request) -> None:
        authorise(settings.admin, request)

    app.include_router(decision_routes(engine), dependencies=[Depends(allowed)])
    return app
