import json
import os
import re
import subprocess
import sys

from ruamel.yaml import YAML

from guard.core.settings import Settings
from guard.files.settings import load_settings
from tests.monitoring.shipped import BOARD, DASHBOARD, PANELS, PROMETHEUS, ROOT, needs


def test_the_committed_dashboard_is_what_its_script_builds():
    assert (
        subprocess.check_output([sys.executable, ROOT / "scripts/dashboard"], text=True)
        == DASHBOARD.read_text()
    )


def test_the_panels_fill_the_grid_without_overlap():
    places = [panel["gridPos"] for panel in BOARD["panels"]]
    cells = [(at["x"] + x, at["y"] + y) for at in places for x in range(at["w"]) for y in range(at["h"])]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]


def test_a_band_is_filled_between_series_that_exist_and_asks_for_labels_when_empty():
    for title in ("False abstention", "Hallucination", "Correct abstention"):
        config, names = PANELS[title]["fieldConfig"], {t["legendFormat"] for t in PANELS[title]["targets"]}
        fills = [
            p["value"]
            for o in config["overrides"]
            for p in o["properties"]
            if p["id"] == "custom.fillBelowTo"
        ]
        assert fills and {*fills, *(o["matcher"]["options"] for o in config["overrides"])} <= names
        assert (config["defaults"]["noValue"], config["defaults"]["unit"]) == ("needs labels", "percentunit")


def test_the_manual_names_every_alert_and_every_series_on_the_dashboard():
    used = re.findall(
        r"(?<!:)guard_\w+|(?<=alert: )\w+", DASHBOARD.read_text() + (PROMETHEUS / "alerts.yaml").read_text()
    )
    manual = (ROOT / "docs/monitoring.md").read_text()
    names = {re.sub(r"_(bucket|sum|count)$", "", name) for name in used}
    assert not [name for name in names if name not in manual]


def test_every_alert_links_to_its_own_entry_in_the_runbook():
    (group,) = YAML().load(PROMETHEUS / "alerts.yaml")["groups"]
    entries = re.findall(r"^### (\w+)", (ROOT / "docs/monitoring.md").read_text(), re.M)
    assert {rule["alert"]: rule["annotations"]["runbook_url"] for rule in group["rules"]} == {
        name: f"docs/monitoring.md#{name.lower()}" for name in entries
    }


def test_compose_passes_on_every_key_that_the_settings_take():
    keys = {
        f"GUARD_{section.upper()}__API_KEY"
        for section, values in Settings().model_dump().items()
        if isinstance(values, dict) and "api_key" in values
    }
    assert keys and keys <= set(YAML().load(ROOT / "compose.yaml")["services"]["guard"]["environment"])


@needs("docker-compose", "Docker Compose")
def test_compose_needs_its_secrets_keeps_to_loopback_and_gives_the_guard_valid_settings(monkeypatch):
    given = {
        "UPSTREAM_URL": "http://llm/v1",
        "ADMIN_TOKEN": "t",
        "POSTGRES_PASSWORD": "p@/s",
        "GRAFANA_PASSWORD": "g",
    }

    def read(variables):
        command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
        environment = variables | {"PATH": os.environ["PATH"]}
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    for name in given:
        assert name in read(given | {name: ""}).stderr
    services = json.loads(read(given).stdout)["services"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    mounts = [v["source"] for each in services.values() for v in each["volumes"] if v["type"] == "bind"]
    assert mounts and all(map(os.path.exists, mounts))
    for name, value in services["guard"]["environment"].items():
        if value:
            monkeypatch.setenv(name, value)
    settings = load_settings(ROOT / "config/guard.yaml")
    assert (settings.upstream.url, settings.store.url) == (
        "http://llm/v1",
        "postgresql://guard@postgres/guard",
    )
    (job,) = YAML().load(PROMETHEUS / "prometheus.yaml")["scrape_configs"]
    assert job["static_configs"][0]["targets"] == [f"guard:{settings.admin.port}"]
