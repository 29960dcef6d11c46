"""A request and its checks as OpenTelemetry spans, under the GenAI conventions."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import entry_points
from typing import Any

from opentelemetry import propagate, trace
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from starlette.datastructures import Headers

from guard.core.decide import fault
from guard.core.decision import Outcome
from guard.core.errors import InputError
from guard.core.findings import Check, Findings
from guard.core.record import Record
from guard.core.version import VERSION
from guard.telemetry.tracing import current

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
# The conventions name the API that is spoken, whoever serves it.
_PROVIDERS = {"chat": "openai", "responses": "openai", "anthropic": "anthropic"}
_MODEL_CHARS = 200


class Spans:
    def __init__(self, provider: TracerProvider, own: bool) -> None:
        self._provider, self._own = provider, own
        self._tracer = provider.get_tracer("guard", VERSION)
        self._text = os.environ.get(_CAPTURE, "").strip().lower() in ("true", "span_only", "span_and_event")

    @contextmanager
    def request(self, scope: Mapping[str, Any], record: Record) -> Iterator[None]:
        # Inside an app, its own span of this request may be open already.
        inside = trace.get_current_span().get_span_context().is_valid
        parent = None if inside else propagate.extract(Headers(raw=scope["headers"]))
        span = self._tracer.start_span(
            "chat",
            parent,
            trace.SpanKind.INTERNAL if inside else trace.SpanKind.SERVER,
            {"gen_ai.operation.name": "chat", "guard.profile": record.profile, "guard.mode": record.mode},
        )
        record.trace_id = trace.format_trace_id(span.get_span_context().trace_id)
        request = RequestSpan(self._tracer, span, record, self._text)
        token = current.set(request if span.is_recording() else None)
        try:
            # An exception's message may repeat users' text.
            with trace.use_span(span, record_exception=False, set_status_on_exception=False):
                yield
        finally:
            current.reset(token)
            request.replied()

    def close(self) -> None:
        if self._own:
            self._provider.shutdown()


def spans_for(exporter: str | None) -> Spans | None:
    if isinstance(provider := trace.get_tracer_provider(), TracerProvider):
        return Spans(provider, own=False)
    if not exporter:
        return None
    if not (found := entry_points(group="opentelemetry_traces_exporter", name=exporter)):
        package = f"opentelemetry-exporter-{exporter.replace('_', '-')}"
        raise InputError(
            f'The OTEL_* variables ask for the exporter "{exporter}", which is not installed. '
            f"Install {package}, or send OTLP as http/protobuf."
        )
    named = Resource.create({"service.name": "guard", "service.version": VERSION})
    provider = TracerProvider(resource=named.merge(OTELResourceDetector().detect()))
    provider.add_span_processor(BatchSpanProcessor(found[exporter].load()()))
    return Spans(provider, own=True)


class RequestSpan:
    """It lasts as long as the reply, but is sent only with its decision, which in shadow mode comes later."""

    def __init__(self, tracer: trace.Tracer, span: trace.Span, record: Record, text: bool) -> None:
        self._tracer, self._span, self._record, self._text = tracer, span, record, text
        self._replied_at: int | None = None
        # With `mode: off` nothing is decided.
        self._decided = record.mode == "off"

    def checked(self, check: Check, seconds: float, found: Findings | None) -> None:
        now, parent = time.time_ns(), trace.set_span_in_context(self._span)
        span = self._tracer.start_span(f"guard {check}", parent, start_time=now - int(seconds * 1e9))
        span.set_attribute("guard.check", check.value)
        if found is None:
            _failed(span, "check_failed")
        else:
            reason = fault(check, found, self._record.policy)
            result = {
                "gen_ai.evaluation.name": check.value,
                "gen_ai.evaluation.score.label": "fail" if reason else "pass",
                "gen_ai.evaluation.explanation": reason and reason.value,
            }
            span.add_event("gen_ai.evaluation.result", _given(result | _score(check, found)), now)
        span.end(now)

    def replied(self) -> None:
        self._replied_at = time.time_ns()
        self._end()

    def decided(self) -> None:
        self._decided = True
        self._end()

    def _end(self) -> None:
        span, record, decision = self._span, self._record, self._record.decision
        if not (self._decided and self._replied_at and span.is_recording()):
            return
        if model := _sendable(record.model or "")[:_MODEL_CHARS]:
            span.update_name(f"chat {model}")
        attributes = {
            "gen_ai.provider.name": _PROVIDERS.get(record.dialect, record.dialect),
            "gen_ai.request.model": model or None,
            "guard.id": record.id,
            "guard.decision": decision.outcome.value,
            "guard.reason": decision.reason and decision.reason.value,
            "guard.mended": decision.mended and decision.mended.value,
            "guard.policy_version": record.policy.version,
        }
        span.set_attributes(_given(attributes | (_messages(record) if self._text else {})))
        if decision.outcome is Outcome.ERROR and decision.reason:
            _failed(span, decision.reason.value)
        span.end(self._replied_at)


def _score(check: Check, found: Findings) -> dict[str, Any]:
    if check is Check.GATE and (relevance := found.relevance):
        return {"gen_ai.evaluation.score.value": relevance.score, "guard.scorer": relevance.scorer}
    if check is Check.FAITHFULNESS and (faith := found.faithfulness):
        return {
            "gen_ai.evaluation.score.value": faith.score,
            "guard.risk": faith.risk,
            "guard.scorer": faith.checker,
        }
    return {}


def _messages(record: Record) -> dict[str, Any]:
    def one(role: str, text: str) -> str:
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    return {
        "gen_ai.input.messages": one("user", record.turn.question) if record.turn else None,
        "gen_ai.output.messages": one("assistant", record.answer) if record.answer else None,
    }


def _sendable(text: str) -> str:
    """One lone surrogate would lose the whole batch of spans."""
    return text.encode(errors="replace").decode()


def _given(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def _failed(span: trace.Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(trace.StatusCode.ERROR)
