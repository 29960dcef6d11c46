"""Spans as a collector gets them: OTLP over HTTP, from the SDK's own exporter."""

import subprocess
import sys

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from guard.core.errors import InputError
from tests.support.process import serving
from tests.support.replies import ANSWER, GOOD, LEAVE, QUESTION
from tests.support.scripted import Marked
from tests.support.servers import Upstream, eventually

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
JOIN = {"traceparent": f"00-{TRACE}-{PARENT}-01"}


class Collector(Upstream):
    def resources(self):
        batches = (ExportTraceServiceRequest.FromString(seen.body) for seen in self.requests)
        return [resource for batch in batches for resource in batch.resource_spans]

    def spans(self):
        return {s.name: s for each in self.resources() for scope in each.scope_spans for s in scope.spans}

    def finished(self):
        eventually(lambda: "chat m" in self.spans(), 20)
        return self.spans()

    def received(self):
        return b"".join(seen.body for seen in self.requests).decode(errors="replace")


@pytest.fixture
def collector(monkeypatch, upstream):
    upstream.says(GOOD)
    collector = Collector()
    collector.sends(b"", type="application/x-protobuf")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "20")
    yield collector
    collector.served.stop()


def attributes(holder):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in holder.attributes}


@pytest.mark.parametrize(
    ("mode", "checked"), [("enforce",) * 2, ("enforce", "monitor"), ("shadow", "enforce")]
)
def test_a_request_and_its_checks_join_the_callers_trace(collector, scripted, start, upstream, mode, checked):
    guard = start(mode=mode, faithfulness={"mode": checked})
    reply = guard.post(json=guard.body(), headers=JOIN)
    spans = collector.finished()
    request = spans.pop("chat m")
    assert (request.trace_id.hex(), request.parent_span_id.hex()) == (TRACE, PARENT)
    assert {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "m",
        "guard.id": reply.headers["x-guard-id"],
        "guard.decision": "answer",
    }.items() <= attributes(request).items()
    assert {"guard gate", "guard citation", "guard faithfulness"} <= set(spans)
    assert {span.parent_span_id for span in spans.values()} == {request.span_id}
    result = attributes(spans["guard faithfulness"].events[0])
    assert (result["gen_ai.evaluation.score.label"], result["guard.scorer"]) == ("pass", "marked")
    assert guard.record(reply).trace_id == TRACE
    assert upstream.requests[0].header("traceparent") == JOIN["traceparent"]
    assert not [text for text in (QUESTION, LEAVE, ANSWER, "25 days") if text in collector.received()]


def test_text_is_sent_when_it_is_asked_for(collector, scripted, start, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    start().ask()
    found = attributes(collector.finished()["chat m"])
    assert QUESTION in found["gen_ai.input.messages"] and ANSWER in found["gen_ai.output.messages"]


def test_an_abstention_is_no_error(collector, scripted, start):
    start().ask("Who won the cup?")
    spans = collector.finished()
    assert (attributes(spans["chat m"])["guard.reason"], spans["chat m"].status.code) == ("low_relevance", 0)
    assert attributes(spans["guard gate"].events[0])["gen_ai.evaluation.score.label"] == "fail"


def test_a_broken_check_is_an_error_without_its_message(collector, scripted, start, monkeypatch):
    monkeypatch.setattr(Marked, "weigh", lambda self, question, briefs: int(briefs[0].claim))
    start(faithfulness={"mode": "enforce"}).ask()
    spans = collector.finished()
    for span in spans["chat m"], spans["guard faithfulness"]:
        assert (attributes(span)["error.type"], span.status.code) == ("check_failed", 2)
    assert "25 days" not in collector.received()


def test_a_trace_that_the_caller_does_not_sample_sends_nothing(collector, scripted, start):
    guard = start()
    guard.post(json=guard.body(model="unsampled"), headers={"traceparent": f"00-{TRACE}-{PARENT}-00"})
    guard.ask()
    assert TRACE not in {span.trace_id.hex() for span in collector.finished().values()}
    assert "unsampled" not in collector.received()


def test_the_sdks_own_switch_turns_it_off(collector, scripted, start, monkeypatch):
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    guard = start()
    assert guard.record(guard.post(json=guard.body(), headers=JOIN)).trace_id is None


def test_an_exporter_that_is_not_installed_is_named(scripted, start, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "pigeon")
    with pytest.raises(InputError, match="opentelemetry-exporter-pigeon"):
        start()


def test_without_the_variables_opentelemetry_is_not_loaded():
    code = "import sys; from guard.telemetry.tracing import Tracing; Tracing(); print(*sys.modules)"
    assert "opentelemetry" not in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_serve_sends_its_last_spans_as_it_stops_and_names_its_release(
    collector, upstream, tmp_path, monkeypatch
):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "600000")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "help-desk")
    version = subprocess.check_output([sys.executable, "-m", "guard", "--version"], text=True).split()[1]
    off = {"gate": {"enabled": False}, "faithfulness": {"mode": "off"}}
    with serving(tmp_path, upstream={"url": upstream.url}, **off) as guard:
        body = {"model": "m", "messages": [{"role": "user", "content": QUESTION}]}
        guard.http.post(f"{guard.url}/v1/chat/completions", json=body | {"guard": {"passages": [LEAVE]}})
        assert guard.metric("guard_build_info", version=version) == 1
    assert "chat m" in collector.spans()
    service = attributes(collector.resources()[0].resource)
    assert (service["service.name"], service["service.version"]) == ("help-desk", version)
