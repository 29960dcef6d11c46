from pathlib import Path

import pytest
from pydantic import ValidationError
from structlog.testing import capture_logs

from guard.core.findings import Relevance
from guard.core.settings import Settings
from guard.core.turn import Passage, Turn
from guard.pipeline.scale import GateWatch
from guard.runtime.gate import gate_scorer_name
from guard.runtime.scorers import scorers_for
from guard.runtime.summary import warnings
from guard.telemetry.metrics import Metrics
from tests.support.process import serving
from tests.support.replies import GOOD, LEAVE, QUESTION
from tests.support.servers import Upstream


def test_a_request_goes_on_an_early_score_and_the_log_gets_the_exact_one(start, upstream):
    upstream.says(GOOD)
    guard = start()
    relevance = guard.record(guard.ask(passages=["Lunch is at noon.", LEAVE])).findings.relevance
    assert relevance.exact
    assert None not in relevance.scores
    assert relevance.scorer == gate_scorer_name(guard.settings)


def test_the_reader_doubts_a_near_miss_that_the_reranker_passes():
    def score(question, reader):
        settings = Settings(gate={"reader": reader})
        found = scorers_for(settings).relevance(Turn(question, (Passage(LEAVE),)), None)
        assert found.scorer == gate_scorer_name(settings)
        return found.score

    near_miss = "Who approves the paid leave of full-time staff?"
    assert score(near_miss, reader=False) > Settings().policy.min_score
    assert score(near_miss, reader=True) < 0.5 < score(QUESTION, reader=True)


def test_a_remote_reranker_decides_and_its_failure_is_no_abstention(start, upstream):
    upstream.says(GOOD)
    server = Upstream()
    guard = start(gate={"url": server.url, "model": "not/a-local-model", "min_score": 0.5})
    records = []
    for score in (0.9, 0.1, None):
        server.sends({"results": [{"index": 0, "relevance_score": score}]})
        records.append(guard.record(guard.ask()))
    server.served.stop()
    assert [record.decision.reason for record in records] == [None, "low_relevance", "check_failed"]
    assert records[0].findings.relevance.scorer == gate_scorer_name(guard.settings)


def test_a_language_that_the_scorer_cannot_read_is_noted_and_counted(start, upstream):
    upstream.says(GOOD)
    guard, german = start(), "Wie viele Urlaubstage bekomme ich im Jahr?"
    before = guard.metric("guard_faults_total", kind="gate_language")
    assert '"de"' in guard.record(guard.ask(german)).describe()["gate"]["note"]
    assert guard.record(guard.ask("pto carryover rules pls")).describe()["gate"]["note"] is None
    assert guard.metric("guard_faults_total", kind="gate_language") == before + 1
    declared = scorers_for(Settings(gate={"languages": ["en", "de"]}))
    assert declared.relevance(Turn(german, (Passage(LEAVE),)), None).note is None


@pytest.mark.parametrize(
    ("gate", "warned"),
    [
        ({}, False),
        ({"reader": True}, False),
        ({"reader": True, "min_score": -6.5}, True),
        ({"url": "http://127.0.0.1:1"}, True),
        ({"url": "http://127.0.0.1:1", "api": "tei", "min_score": 0}, True),
        ({"url": "http://127.0.0.1:1", "api": "tei", "min_score": 0.1}, False),
    ],
)
def test_a_threshold_that_cannot_close_is_reported_at_the_start(gate, warned):
    assert bool(warnings(Settings(gate=gate))) is warned


@pytest.mark.parametrize(("min_score", "top", "lines"), [(-6.5, 1, 1), (3, 1, 1), (0.3, 1, 0), (-6.5, 9, 0)])
def test_scores_that_show_a_useless_threshold_are_reported_once(min_score, top, lines):
    watch = GateWatch("default", min_score, Metrics())
    with capture_logs() as logs:
        for step in range(1, 20):
            watch.see(Relevance(top / step, "scorer"))
    assert len(logs) == lines


def test_the_reader_is_refused_with_a_remote_reranker():
    with pytest.raises(ValidationError, match="Unset reader or url"):
        Settings(gate={"reader": True, "url": "http://127.0.0.1:1"})


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="reads /proc")
def test_no_serving_process_loads_torch(tmp_path, upstream):
    upstream.says(GOOD)
    with serving(tmp_path, upstream={"url": upstream.url}, faithfulness={"mode": "enforce"}) as guard:
        messages = [{"role": "user", "content": QUESTION}]
        body = {"model": "m", "messages": messages, "guard": {"passages": [LEAVE]}}
        assert guard.http.post(f"{guard.url}/v1/chat/completions", json=body).is_success
        children = Path(f"/proc/{guard.process.pid}/task").glob("*/children")
        pids = [guard.process.pid, *(pid for file in children for pid in file.read_text().split())]
        libraries = "".join(Path(f"/proc/{pid}/maps").read_text() for pid in pids)
    assert ("onnxruntime" in libraries, "libtorch" in libraries) == (True, False)
