from prometheus_client import REGISTRY

from guard.core.decision import Decision, Reason
from guard.core.findings import Claim, Faithfulness, Findings, Relevance
from guard.core.record import Record
from guard.core.settings import Settings
from guard.telemetry.metrics import Metrics


def value(name, **labels):
    return REGISTRY.get_sample_value(name, labels)


def record(profile, **fields):
    return Record(Settings().policy, "enforce", "openai", profile=profile, **fields)


def test_series_start_at_zero_and_all_instances_count_together():
    labels = {"mode": "enforce", "profile": "counted"}
    Metrics().prime("enforce", "counted")
    Metrics().count(record("counted"))
    Metrics().count(record("counted"))
    Metrics().count(record("counted", decision=Decision(Reason.UPSTREAM_ERROR)))
    assert value("guard_requests_total", decision="answer", reason="", **labels) == 2
    assert value("guard_requests_total", decision="error", reason="upstream_error", **labels) == 1
    assert value("guard_requests_total", decision="abstain", reason="unfaithful", **labels) == 0


def test_a_score_of_zero_is_observed_and_a_missing_one_is_not():
    wrong = Faithfulness((Claim("No.", 0, 3, False, 1),), 1, "nli")
    for found in (
        Findings(relevance=Relevance(-9.5, "reranker"), faithfulness=wrong),
        Findings(faithfulness=Faithfulness((), 0, "nli")),
        Findings(),
    ):
        Metrics().observe(record("scored", findings=found))
    assert value("guard_gate_score_bucket", profile="scored", le="-10.0") == 0
    assert value("guard_gate_score_bucket", profile="scored", le="-9.0") == 1
    assert value("guard_faithfulness_score_count", profile="scored") == 1
