"""The app on the admin port."""

import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import REGISTRY, CollectorRegistry
from prometheus_client.exposition import choose_encoder
from prometheus_client.multiprocess import MultiProcessCollector
from sqlalchemy import Engine

from guard.core.settings import Settings
from guard.rates.gauges import RateGauges
from guard.rates.report import window
from guard.review.access import authorise, refuse_other_sites
from guard.review.decisions import decision_routes
from guard.review.failures import explain_failures
from guard.review.labelling import labelling_routes
from guard.review.lists import list_routes
from guard.review.rendering import page
from guard.review.sign_in import sign_in_routes

_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    # Not no-referrer, under which a browser sends "Origin: null" with the page's own forms.
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


def create_admin(
    settings: Settings, engine: Engine, ready: Callable[[], bool], metrics_folder: Path | None = None
) -> FastAPI:
    """`/metrics` adds up the workers' files in `metrics_folder`; without one it shows this process."""
    app = FastAPI(openapi_url=None)
    gauges = app.state.gauges = RateGauges(engine, settings)
    registry = CollectorRegistry()
    if metrics_folder:
        MultiProcessCollector(registry, str(metrics_folder))
    else:
        registry.register(REGISTRY)
    registry.register(gauges)

    @app.middleware("http")
    async def protect(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        reply = await answer(request)
        reply.headers.update(_HEADERS)
        return reply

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

    async def from_here(request: Request) -> None:
        refuse_other_sites(request)

    async def allowed(request: Request) -> None:
        authorise(settings.admin, request)

    def since() -> float:
        return window(settings.audit.window_days, time.time())[0]

    private = [Depends(from_here), Depends(allowed)]

    @app.get("/", dependencies=private)
    def overview() -> Response:
        return page("overview", bots=gauges.rates(), days=settings.audit.window_days, since=since())

    app.include_router(decision_routes(engine, gauges.refresh), dependencies=private)
    app.include_router(labelling_routes(engine, since, gauges.refresh), dependencies=private)
    app.include_router(list_routes(engine, since), dependencies=private)
    app.include_router(sign_in_routes(settings.admin), dependencies=[Depends(from_here)])
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    explain_failures(app)
    return app
