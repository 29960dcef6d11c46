"""The app on the admin port."""

from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import REGISTRY, CollectorRegistry
from prometheus_client.exposition import choose_encoder
from prometheus_client.metrics_core import Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy import Engine

from guard.core.roles import Embedder
from guard.core.settings import Settings
from guard.rates.gauges import RateGauges
from guard.review import sign_in
from guard.review.decisions import decision_routes
from guard.review.failures import explain_failures
from guard.review.labelling import labelling_routes
from guard.review.lists import list_routes
from guard.review.overview import overview_routes
from guard.review.rendering import STATIC
from guard.review.topics import Topics

_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    # Not no-referrer, under which a browser sends "Origin: null" with the page's own forms.
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class _WithRefusals(Collector):
    """The workers' metrics, with this port's own failed writes added: it has no file in their folder."""

    def __init__(self, workers: Collector) -> None:
        self._workers, self._refused = workers, 0

    def count(self) -> None:
        self._refused += 1

    def describe(self) -> list[Metric]:
        return []

    def collect(self) -> Iterator[Metric]:
        for family in self._workers.collect():
            if family.name == "guard_faults":
                family.samples = [
                    one._replace(value=one.value + self._refused)
                    if (one.name, one.labels) == ("guard_faults_total", {"kind": "log_write"})
                    else one
                    for one in family.samples
                ]
            yield family


def create_admin(
    settings: Settings | Callable[[], Settings],
    engine: Engine,
    ready: Callable[[], bool],
    metrics_folder: Path | None = None,
    embedder: Callable[[], Embedder | None] = lambda: None,
) -> FastAPI:
    """`/metrics` adds up the workers' files in `metrics_folder`; without one it shows this process.

    A function for `settings` is asked on every request, so that a new token or role holds at once.
    """
    # FastAPI's own spans hold the query string, which here is a search of users' text.
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "logs": False})
    current = settings if callable(settings) else lambda: settings
    app.state.engine = engine
    gauges = app.state.gauges = RateGauges(engine, current)
    registry = CollectorRegistry()
    refused_writes = _WithRefusals(
        MultiProcessCollector(None, str(metrics_folder)) if metrics_folder else REGISTRY
    )
    registry.register(refused_writes)
    registry.register(gauges)

    @app.middleware("http")
    async def protect(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        request.state.settings = current()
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

    app.include_router(overview_routes(engine))
    app.include_router(decision_routes(engine))
    app.include_router(labelling_routes(engine))
    app.include_router(list_routes(engine, Topics(embedder)))
    app.include_router(sign_in.router)
    app.mount("/static", StaticFiles(directory=STATIC))
    explain_failures(app, refused_writes.count)
    return app
