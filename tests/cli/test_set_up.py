import json
import subprocess
import sys

import pytest

from guard.core.settings import Settings
from guard.files.settings import load_settings


def test_init_writes_the_defaults_with_the_monitoring_files_and_replaces_nothing(guard, tmp_path):
    assert guard("init", "--upstream", "http://localhost:9/v1")[0] == 0
    assert load_settings().model_dump() == Settings(upstream={"url": "http://localhost:9/v1"}).model_dump()
    assert "# shadow" in (tmp_path / "guard.yaml").read_text()
    assert json.loads((tmp_path / "grafana/dashboards/guard.json").read_text())["panels"]
    assert (tmp_path / "prometheus/alerts.yaml").exists()
    assert "Kept guard.yaml" in guard("init")[1]
    assert load_settings().upstream.url
    guard("init", "--force")
    assert (load_settings().upstream.url, guard("init", "--upstream", "localhost")[0]) == (None, 2)


def test_doctor_passes_a_sound_set_up(guard, upstream, tmp_path):
    upstream.sends({"data": []})
    guard("init", "--upstream", upstream.url)
    status, out, _ = guard("doctor")
    assert (status, [line[:2] for line in out.splitlines()]) == (0, ["ok"] * 5), out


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
    assert status == 1
    assert [
        line.startswith("FAIL") and way in line for line, way in zip(out.splitlines(), ways_out, strict=True)
    ] == [True] * 5


def test_help_loads_no_model_library():
    command = [sys.executable, "-X", "importtime", "-m", "guard", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"torch", "onnxruntime", "transformers", "tokenizers", "numpy", "sqlalchemy"}
