"""Prometheus series. They add up across workers if PROMETHEUS_MULTIPROC_DIR was set before this import."""

from functools import cache

from prometheus_client import Counter, Gauge, Histogram

from guard.core.decide import Policy, is_doubtful
from guard.core.decision import MENDS, REASONS
from guard.core.findings import Check
from guard.core.record import Record
from guard.core.settings import Limits
from guard.core.version import VERSION

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_SHARES = tuple(tenth / 10 for tenth in range(11))
# Cross-encoders give logits; an app's own scores mostly lie between 0 and 1.
_SCORES = (*range(-12, 0), *_SHARES, *range(2, 13))

_REQUESTS = Counter(
    "guard_requests", "Requests, each counted once.", ["decision", "reason", "mode", "profile"]
)
_VERDICTS = Counter("guard_faithfulness_checks", "Faithfulness checks, by result.", ["result", "profile"])
_RETRIES = Counter("guard_retries", "Second calls to the model, by result.", ["result", "profile"])
_TOKENS = Counter("guard_judge_tokens", "Tokens that a judge has used.", ["judge", "kind", "profile"])
_MENDS = Counter("guard_mends", "Answers that were trimmed or flagged.", ["kind", "mode", "profile"])
_DOUBTS = Counter(
    "guard_gate_doubts", "Requests that went on in doubt, by their end.", ["decision", "mode", "profile"]
)
_FAULTS = Counter("guard_faults", "Faults of the guard itself.", ["kind"])
_LIMITS = Counter("guard_limit_hits", "Times that a limit was reached.", ["limit"])
_GATE = Histogram(
    "guard_gate_score", "Top passage score, in the scorer's scale.", ["profile"], buckets=_SCORES
)
_SUPPORT = Histogram(
    "guard_faithfulness_score", "Supported claims over claims.", ["profile"], buckets=_SHARES
)
_DURATION = Histogram("guard_check_duration_seconds", "Time for one check.", ["check"], buckets=_SECONDS)
_ADDED = Histogram("guard_added_latency_seconds", "Time that the guard adds to a reply.", buckets=_SECONDS)
_MIN_SCORE = Gauge(
    "guard_gate_min_score", "The gate's threshold.", ["profile"], multiprocess_mode="mostrecent"
)
_MAX_RISK = Gauge(
    "guard_faithfulness_max_risk",
    "The highest risk that passes.",
    ["profile"],
    multiprocess_mode="mostrecent",
)
_POLICY = Gauge(
    "guard_policy_info", "1 for a policy in use.", ["version", "profile", "mode"], multiprocess_mode="livemax"
)

_BUILD = Gauge("guard_build_info", "1 for the release that is running.", ["version"], multiprocess_mode="max")


@cache
def _counter(family: Counter, *labels: str) -> Counter:
    return family.labels(*labels)


@cache
def _histogram(family: Histogram, *labels: str) -> Histogram:
    return family.labels(*labels)


class Metrics:
    """Every instance in a process writes to the same series. No label may hold users' text."""

    def prime(self, mode: str, profile: str) -> None:
        """Start each series at 0: rate() misses the first event of a series that appears at 1."""
        _BUILD.labels(VERSION).set(1)
        for outcome, reasons in REASONS.items():
            for reason in reasons:
                _counter(_REQUESTS, outcome.value, reason.value if reason else "", mode, profile)
            _counter(_DOUBTS, outcome.value, mode, profile)
        for mend in MENDS:
            _counter(_MENDS, mend.value, mode, profile)
        for result in ("faithful", "unfaithful", "error", "skipped"):
            _counter(_VERDICTS, result, profile)
        for result in ("recovered", "failed", "error"):
            _counter(_RETRIES, result, profile)
        for judge in ("upstream", "judge"):
            self.judge_tokens(profile, judge, 0, 0)
        for kind in (
            "log_write",
            "log_dropped",
            "worker_restart",
            "settings_reload",
            "gate_language",
            "websocket_refused",
            *(f"{check}_failed" for check in Check),
        ):
            _counter(_FAULTS, kind)
        for limit in Limits.model_fields:
            _counter(_LIMITS, limit)
        for check in Check:
            _histogram(_DURATION, check)
        _histogram(_GATE, profile)
        _histogram(_SUPPORT, profile)

    def policy(self, profile: str, policy: Policy) -> None:
        """Call it again when the thresholds change: the latest call in any worker wins."""
        _MIN_SCORE.labels(profile).set(policy.min_score)
        _MAX_RISK.labels(profile).set(policy.max_risk)

    def in_use(self, profile: str, mode: str, policy: Policy, used: bool) -> None:
        _POLICY.labels(policy.version, profile, mode).set(used)

    def count(self, record: Record) -> None:
        outcome, reason = record.decision.outcome, record.decision.reason
        _counter(_REQUESTS, outcome.value, reason.value if reason else "", record.mode, record.profile).inc()
        if mend := record.decision.mended:
            _counter(_MENDS, mend.value, record.mode, record.profile).inc()
        if is_doubtful(record.findings, record.policy):
            _counter(_DOUBTS, outcome.value, record.mode, record.profile).inc()

    def observe(self, record: Record) -> None:
        found = record.findings
        if found.relevance:
            _histogram(_GATE, record.profile).observe(found.relevance.score)
        if found.faithfulness and (score := found.faithfulness.score) is not None:
            _histogram(_SUPPORT, record.profile).observe(score)

    def faithfulness(self, result: str, profile: str) -> None:
        _counter(_VERDICTS, result, profile).inc()

    def retry(self, result: str, profile: str) -> None:
        _counter(_RETRIES, result, profile).inc()

    def judge_tokens(self, profile: str, judge: str, read: int, written: int) -> None:
        _counter(_TOKENS, judge, "input", profile).inc(read)
        _counter(_TOKENS, judge, "output", profile).inc(written)

    def duration(self, check: str, seconds: float) -> None:
        _histogram(_DURATION, check).observe(seconds)

    def added(self, seconds: float) -> None:
        _ADDED.observe(seconds)

    def fault(self, kind: str) -> None:
        _counter(_FAULTS, kind).inc()

    def limit(self, name: str) -> None:
        _counter(_LIMITS, name).inc()
