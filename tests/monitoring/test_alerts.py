"""promtool plays three healthy hours, then a fourth in which one thing changes."""

import json
import subprocess

import pytest
from ruamel.yaml import YAML

from tests.monitoring.shipped import PROMETHEUS, needs

pytestmark = needs("promtool", "the prometheus package")
BOT = 'profile="default", mode="enforce"'
ANSWERS, GATED, UNRECOGNISED, BROKEN, LEFT = (
    f'guard_requests_total{{{BOT}, decision="{decision}", reason="{reason}"}}'
    for decision, reason in [
        ("answer", ""), ("abstain", "low_relevance"), ("pass", "unrecognised"),
        ("error", "upstream_error"), ("error", "client_left"),
    ]
)  # fmt: skip
UP, RATES_UP = 'up{job="guard"}', "guard_rates_up{}"


def scores(*counts):
    bounds = zip(("-7.0", "0.0", "5.0", "+Inf"), counts, strict=True)
    return {f'guard_gate_score_bucket{{profile="default", le="{le}"}}': count for le, count in bounds}


def latency(*counts):
    bounds = zip(("0.25", "2.5", "10.0", "+Inf"), counts, strict=True)
    buckets = {f'guard_added_latency_seconds_bucket{{le="{le}"}}': count for le, count in bounds}
    return buckets | {"guard_added_latency_seconds_count{}": counts[-1]}


def fault(kind):
    return f'guard_faults_total{{kind="{kind}"}}'


def policy(mode):
    return f'guard_policy_info{{profile="default", mode="{mode}", version="v1"}}'


def is_gauge(name):
    return name in (UP, RATES_UP) or "_ratio" in name or "_info" in name


def rate(name, source="person", bound="low"):
    return f'guard_{name}_ratio{{{BOT}, source="{source}", bound="{bound}"}}'


# A counter's rise each minute, or a gauge's value. None: the series is gone.
HEALTHY = {
    UP: 1, RATES_UP: 1, ANSWERS: 40, GATED: 8, UNRECOGNISED: 4, BROKEN: 1, LEFT: 1,
    **scores(8, 14, 30, 48), **latency(50, 53, 54, 54),
    **{fault(kind): 0 for kind in ("log_dropped", "gate_failed", "faithfulness_failed", "worker_restart")},
    fault("settings_reload"): 0, policy("enforce"): 1, policy("off"): 0,
    rate("hallucination"): 0.01, rate("false_abstention"): 0.02,
}  # fmt: skip
IDLE = {name: 0 for name in HEALTHY if not is_gauge(name)}
STORIES = {
    "healthy traffic": ({}, None),
    "an idle night": (IDLE, None),
    "a few bad requests": (IDLE | {GATED: 0.3, UNRECOGNISED: 0.3, BROKEN: 0.3} | scores(1, 1, 1, 1), None),
    "a busy hour": ({ANSWERS: 400, GATED: 80} | scores(80, 140, 300, 480), None),
    "users who leave early": ({LEFT: 20}, None),
    "a wide interval": ({rate("hallucination", bound="estimate"): 0.2}, None),
    "a judge whom people overrule": ({rate("hallucination", "judge"): 0.3}, None),
    "a stopped guard": (IDLE | {UP: 0}, "GuardDown"),
    "a guard gone from the targets": (IDLE | {UP: None}, "GuardDown"),
    "a guard left off": (IDLE | {policy("enforce"): 0, policy("off"): 1}, "GuardSwitchedOff"),
    "a typing error in the settings": ({fault("settings_reload"): 0.1}, "GuardSettingsNotReloaded"),
    "one new prompt": ({ANSWERS: 22, GATED: 4, UNRECOGNISED: 26}, "GuardStoppedRecognisingTraffic"),
    "half of the index lost": ({ANSWERS: 20, GATED: 28}, "GuardAbstentionsJumped"),
    "a worse retriever": (scores(8, 36, 46, 48), "GuardScoresDrifted"),
    "a failing upstream": ({BROKEN: 10}, "GuardErrorsHigh"),
    "a broken reranker": ({fault("gate_failed"): 5}, "GuardChecksFailing"),
    "a broken detector": ({fault("faithfulness_failed"): 5}, "GuardChecksFailing"),
    "a full disk": ({fault("log_dropped"): 5}, "GuardLogDropping"),
    "a database out of reach": ({RATES_UP: 0}, "GuardRatesUnreadable"),
    "too little memory": ({fault("worker_restart"): 0.2}, "GuardWorkersRestarting"),
    "too few cores": (latency(5, 20, 54, 54), "GuardAddedLatencyHigh"),
    "a model that invents": ({rate("hallucination"): 0.08}, "GuardHallucinationRateHigh"),
    "only a judge": (
        {rate("hallucination"): None, rate("hallucination", "judge"): 0.08}, "GuardHallucinationRateHigh"
    ),
    "a strict gate": ({rate("false_abstention"): 0.15}, "GuardFalseAbstentionRateHigh"),
}  # fmt: skip


def series(name, before, after):
    if is_gauge(name):
        first = "_x180" if before is None else f"{before}+0x180"
        values = f"{first} " + ("stale" if after is None else f"{after}+0x60")
    else:
        values = f"0+{before}x180 {before * 180 + after}+{after}x60"
    return {"series": name.replace("{", '{instance="a", '), "values": values}


def firing(minute, alert):
    return {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": f"{minute}m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }


def play(folder, before, after, expected):
    test = {
        "interval": "1m",
        "input_series": [series(name, before.get(name), value) for name, value in after.items()],
        "promql_expr_test": expected,
    }
    rules = [str(PROMETHEUS / name) for name in ("rules.yaml", "alerts.yaml")]
    file = folder / "story.json"
    file.write_text(json.dumps({"rule_files": rules, "evaluation_interval": "2m", "tests": [test]}))
    done = subprocess.run(["promtool", "test", "rules", file], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("story", STORIES)
def test_a_fault_fires_its_own_alert_and_no_other(story, tmp_path):
    change, alert = STORIES[story]
    play(tmp_path, HEALTHY, HEALTHY | change, [firing(20, None), firing(178, None), firing(240, alert)])


@pytest.mark.parametrize(
    ("only", "alert"), [(UNRECOGNISED, "GuardStoppedRecognisingTraffic"), (GATED, "GuardAbstentionsJumped")]
)
def test_a_fault_there_from_the_start_needs_no_baseline_and_never_becomes_normal(only, alert, tmp_path):
    broken = HEALTHY | IDLE | {only: 50}
    play(tmp_path, broken, broken, [firing(20, alert), firing(240, alert)])


def test_every_alert_has_a_story():
    (group,) = YAML().load(PROMETHEUS / "alerts.yaml")["groups"]
    assert {rule["alert"] for rule in group["rules"]} == {alert for _, alert in STORIES.values() if alert}
