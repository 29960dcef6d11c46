"""Whether requests are traced, and the hooks for it. While they are not, OpenTelemetry is never imported."""

import os
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from guard.core.errors import InputError
from guard.core.findings import Check, Findings
from guard.core.record import Record

if TYPE_CHECKING:
    from guard.telemetry.spans import RequestSpan

# Tasks inherit it, so a check that runs after the reply still finds its request.
current: ContextVar["RequestSpan | None"] = ContextVar("request_span", default=None)
_UNTRACED = nullcontext()


class Tracing:
    """An app that has set up the SDK keeps its own provider. Otherwise the `OTEL_*` variables decide."""

    def __init__(self) -> None:
        self._spans = None
        exporter = _exporter()
        if exporter or "opentelemetry.sdk.trace" in sys.modules:
            from guard.telemetry.spans import spans_for

            self._spans = spans_for(exporter)

    def request(self, scope: Mapping[str, Any], record: Record) -> AbstractContextManager[None]:
        return self._spans.request(scope, record) if self._spans else _UNTRACED

    def close(self) -> None:
        if self._spans:
            self._spans.close()


def trace_check(check: Check, seconds: float, found: Findings | None) -> None:
    """For a check that has just ended. It found None if it broke."""
    if span := current.get():
        span.checked(check, seconds, found)


def trace_decision() -> None:
    """The current request's record is final."""
    if span := current.get():
        span.decided()


def _exporter() -> str | None:
    """Its name among OpenTelemetry's entry points."""

    def variable(name: str) -> str:
        return os.environ.get(f"OTEL_{name}", "").strip().lower()

    def otlp(name: str) -> str:
        return variable(f"EXPORTER_OTLP_TRACES_{name}") or variable(f"EXPORTER_OTLP_{name}")

    name = variable("TRACES_EXPORTER") or ("otlp" if otlp("ENDPOINT") else "none")
    if name == "none" or variable("SDK_DISABLED") == "true":
        return None
    if name != "otlp":
        return name
    protocols = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}
    if (protocol := otlp("PROTOCOL") or "http/protobuf") not in protocols:
        raise InputError(f'OTEL_EXPORTER_OTLP_PROTOCOL is "{protocol}". Use http/protobuf or grpc.')
    return protocols[protocol]
