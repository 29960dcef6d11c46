import json
import subprocess
import sys
from pathlib import Path

import pytest

from guard.core.settings import Settings
from guard.files.settings import load_settings
from tests.support.replies import reply_to


def test_init_writes_the_recommended_set_up_with_the_monitoring_files_and_replaces_nothing(guard, tmp_path):
    status, out, _ = guard("init", "--upstream", "http://localhost:9/v1")
    assert (status, out.count("doubles the tokens")) == (0, 1)
    recommended = {"gate": {"below": "verify"}, "faithfulness": {"checker": "upstream"}}
    expected = Settings(upstream={"url": "http://localhost:9/v1"}, store={"mask": True}, **recommended)
    assert load_settings().model_dump() == expected.model_dump()
    assert "# shadow" in (tmp_path / "guard.yaml").read_text()
    assert json.loads((tmp_path / "grafana/dashboards/guard.json").read_text())["panels"]
    assert (tmp_path / "prometheus/alerts.yaml").exists()
    assert "Kept guard.yaml" in guard("init")[1]
    assert load_settings().upstream.url
    guard("init", "--force")
    assert (load_settings().upstream.url, guard("init", "--upstream", "localhost")[0]) == (None, 2)


def test_the_shipped_file_holds_the_defaults_which_spend_nothing():
    assert (
        load_settings(Path(__file__).parents[2] / "config/guard.yaml").model_dump() == Settings().model_dump()
    )


@pytest.mark.parametrize(
    ("script", "health", "message"),
    [
        (
            lambda seen: reply_to(seen, json.dumps({"unsupported": ["40"] * (b"get 40" in seen.body)})),
            "ok",
            "tells",
        ),
        (lambda seen: reply_to(seen, '{"unsupported": []}'), "warn", "easy case wrong"),
        (lambda seen: (401, [], []), "ok", "cannot be tried here"),
        (lambda seen: (404, [], []), "warn", "faithfulness.upstream_model"),
    ],
)
def test_doctor_tries_the_upstream_judge_where_it_needs_no_key(
    guard, upstream, tmp_path, script, health, message
):
    upstream.script = lambda seen: script(seen) if seen.method == "POST" else (200, [], [])
    faithfulness = {"checker": "upstream", "upstream_model": "small"}
    settings = {"upstream": {"url": upstream.url}, "gate": {"enabled": False}, "faithfulness": faithfulness}
    (tmp_path / "guard.yaml").write_text(json.dumps(settings))
    line = guard("doctor")[1].splitlines()[2]
    assert line.startswith(health) and message in line, line
    assert (upstream.requests[1].target, upstream.requests[1].json["model"]) == (
        "/v1/chat/completions",
        "small",
    )


def test_doctor_passes_a_sound_set_up(guard, upstream, tmp_path):
    upstream.sends({"data": []})
    guard("init", "--upstream", upstream.url)
    status, out, _ = guard("doctor")
    assert (status, [line[:2] for line in out.splitlines()]) == (0, ["ok"] * 6), out


@pytest.mark.parametrize(("min_score", "effect"), [(-50, "never closes"), (50, "refuses even")])
def test_doctor_names_every_fault_and_its_way_out(guard, dead_port, tmp_path, min_score, effect):
    dead = f"http://127.0.0.1:{dead_port}/v1"
    settings = {
        "upstream": {"url": dead},
        "gate": {"min_score": min_score},
        "faithfulness": {"checker": "judge"},
        "store": {"url": "sqlite:///absent/guard.db"},
        "judge": {"base_url": dead, "model": "m"},
    }
    (tmp_path / "guard.yaml").write_text(json.dumps(settings))
    status, out, _ = guard("doctor")
    ways_out = ("upstream.url", effect, "judge.base_url", "store.url", "judge.base_url")
    *faults, models = out.splitlines()
    assert status == 1 and models.startswith("ok")
    assert all(line.startswith("FAIL") and way in line for line, way in zip(faults, ways_out, strict=True))


def test_help_loads_no_model_library():
    command = [sys.executable, "-X", "importtime", "-m", "guard", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"torch", "onnxruntime", "transformers", "tokenizers", "numpy", "sqlalchemy"}
