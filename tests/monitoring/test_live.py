"""A real Prometheus scrapes `guard serve`, and answers the dashboard's own queries."""

import math
import re
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, suppress

import httpx
import pytest
from ruamel.yaml import YAML
from sqlalchemy import select

from guard.core.labels import Label, Source
from guard.demo.servers import free_ports
from guard.store.database import connect
from guard.store.labels import write_labels
from guard.store.schema import decisions
from tests.monitoring.shipped import PANELS, PROMETHEUS, needs
from tests.support.judging import verdict
from tests.support.process import serving
from tests.support.replies import GOOD, LEAVE, QUESTION, QUOTE, reply_to
from tests.support.servers import Upstream, eventually

pytestmark = needs("prometheus", "the prometheus package")
RATES = ("False abstention", "Hallucination", "Correct abstention")


class Grafana:
    """Fills in the variables as Grafana does, and reads at the time of the last scrape."""

    def __init__(self, http):
        self.http, self.at = http, None

    def query(self, expr, **options):
        reply = self.http.get("/api/v1/query", params={"query": expr, **options})
        assert reply.status_code != 400 and reply.status_code != 422, (expr, reply.text)
        return reply.raise_for_status().json()["data"]["result"]

    def refresh(self):
        asked = time.time()

        def scraped():
            time.sleep(0.2)
            with suppress(httpx.HTTPError):
                times = [float(each["value"][1]) for each in self.query("timestamp(up) and up == 1")]
                return next((at for at in times if at > asked), None)

        self.at = eventually(scraped) + 0.001

    def panel(self, title, mode="enforce"):
        shown = {}
        variables = {"$profile": "default", "$mode": mode, "$__rate_interval": "10m", "$__range": "6h"}
        for target in PANELS[title]["targets"]:
            expr = re.sub(r"\$\w+", lambda name: variables[name[0]], target["expr"])
            results = self.query(expr, time=self.at)
            for each in results:
                name = target["legendFormat"].replace("{{", "{").replace("}}", "}").format(**each["metric"])
                shown[name] = float(each["value"][1])
            if not results:
                shown[target["legendFormat"]] = None
        return shown


@contextmanager
def scraping(folder, admin):
    """The shipped configuration, with only the address and the pace changed."""
    config = YAML().load(PROMETHEUS / "prometheus.yaml")
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "2s"}
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [admin.removeprefix("http://")]
    YAML().dump(config, folder / "prometheus.yaml")
    (port,) = free_ports(1)
    options = [f"--config.file={folder}/prometheus.yaml", f"--storage.tsdb.path={folder}/series"]
    process = subprocess.Popen(["prometheus", *options, f"--web.listen-address=127.0.0.1:{port}"])
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30) as http:
            yield Grafana(http)
    finally:
        process.terminate()
        process.wait(30)


@pytest.fixture
def judge():
    judge = Upstream()
    judge.script = lambda seen: reply_to(seen, verdict(seen))
    yield {"base_url": f"{judge.url}/v1", "model": "scripted"}
    judge.served.stop()


def send_traffic(guard, upstream):
    def ask(times, question=QUESTION, passages=(LEAVE,)):
        body = {"model": "m", "messages": [{"role": "user", "content": question}]}
        body |= {"guard": {"passages": list(passages)}} if passages else {}
        for _ in range(times):
            guard.http.post(f"{guard.url}/v1/chat/completions", json=body)

    upstream.says(GOOD)
    ask(26)
    ask(34, "Who won the football cup in 1998?")
    ask(5, "Write a poem about the sea.", ())
    upstream.says(QUOTE + "Full-time staff get 40 days of paid leave and a company car.")
    ask(6)
    upstream.says('Quote: "Everyone may take the summer off, with pay."\nAs many as they like.')
    ask(4)
    upstream.sends({"error": "down"}, status=500)
    ask(3)
    return 78


def test_every_dashboard_query_has_data_that_agrees_with_the_log(tmp_path, upstream, judge):
    url = f"sqlite:///{tmp_path}/log.db"
    settings = {"upstream": {"url": upstream.url}, "store": {"url": url}, "judge": judge}
    # The audit's labels are written below, once the dashboard has been read without any.
    settings |= {"faithfulness": {"checker": "judge"}, "audit": {"rate": 1, "judge_per_day": 0}}
    engine = connect(url)

    def logged():
        with engine.connect() as connection:
            return connection.execute(select(decisions)).all()

    with serving(tmp_path, **settings) as guard, scraping(tmp_path, guard.admin) as grafana:
        grafana.refresh()
        sent = send_traffic(guard, upstream)
        eventually(lambda: len(logged()) == sent)
        log = logged()
        eventually(lambda: time.sleep(0.5) or guard.metric("guard_flagged_ratio") == 6 / 32)
        grafana.refresh()
        for title in RATES:
            assert set(grafana.panel(title).values()) == {None}
        assert min(grafana.panel("Labels still needed").values()) > 0
        for title in ("Abstentions by reason", "Flagged by the detector"):
            assert None not in grafana.panel(title).values()

        answers = [row for row in log if row.decision == "answer"]
        flagged = [row for row in answers if row.risk > row.max_risk]
        abstained = [row for row in log if row.decision == "abstain"]
        truth = {row.id: {"answerable": True, "faithful": row not in flagged} for row in answers}
        truth |= {row.id: {"answerable": row.reason != "low_relevance"} for row in abstained}
        sources = (Source.PERSON, Source.JUDGE)
        write_labels(
            engine, [Label(id, s, queued=True, **said) for id, said in truth.items() for s in sources]
        )
        eventually(lambda: time.sleep(0.5) or guard.metric("guard_audit_labels") == 2 * len(truth))
        grafana.refresh()

        shown = {title: grafana.panel(title) for title in PANELS}
        shadow = {title: grafana.panel(title, "shadow") for title in PANELS}
        # Two alerts rest on these, and promtool's stories cannot show that the guard exports them.
        assert grafana.query('guard_policy_info{mode="enforce", profile="default"} == 1')
        assert grafana.query('guard_faults_total{kind="settings_reload"} == 0')
        (rules, alerts) = grafana.http.get("/api/v1/rules").json()["data"]["groups"]
    engine.dispose()

    assert {rule["health"] for rule in rules["rules"] + alerts["rules"]} == {"ok"}
    for title, values in shown.items():
        assert all(value is not None and math.isfinite(value) for value in values.values()), (title, values)
    assert {title for title, values in shadow.items() if set(values.values()) != {None}} <= {
        "Alerts firing",
        "Basis",
    }

    def agrees(title, counts, whole=1):
        expected = dict.fromkeys(shown[title], 0) | {name: n / whole for name, n in counts.items()}
        assert shown[title] == pytest.approx(expected, rel=0.002), title

    reasons = Counter(row.reason for row in abstained)
    assert (len(answers), len(flagged), reasons) == (32, 6, {"low_relevance": 34, "quote_not_found": 4})
    agrees("Requests", Counter(row.decision for row in log))
    agrees("Abstentions by reason", reasons, len(truth))
    agrees("Unrecognised share", Counter(row.reason for row in log if row.decision == "pass"), sent)
    agrees("Errors", Counter(row.reason for row in log if row.decision == "error"), sent)
    agrees("Flagged by the detector", {"flagged": len(flagged)}, len(answers))
    agrees("Faithfulness verdicts", {"faithful": 26, "unfaithful": 6}, len(answers))
    agrees("Thresholds", {"min_score": log[0].min_score, "max_risk": log[0].max_risk})
    agrees("Basis", {"days": 30, "person labels": len(truth), "judge labels": len(truth)})
    agrees("Labels still needed", {})
    agrees("Alerts firing", {})
    for title, true in zip(RATES, (4 / 36, 6 / 32, 1), strict=True):
        for who in ("people", "judge alone"):
            low, estimate, high = (shown[title][f"{who}: {bound}"] for bound in ("low", "estimate", "high"))
            assert low <= estimate <= high and estimate == pytest.approx(true, abs=0.01), title
    scores = sorted(row.gate_score for row in log if row.gate_score is not None)
    for name, q in {"10th percentile": 0.1, "median": 0.5, "90th percentile": 0.9}.items():
        # To within one bucket.
        assert shown["Gate scores against the threshold"][name] == pytest.approx(
            scores[int(q * len(scores))], abs=1
        )
