import os
from pathlib import Path

import pytest

from guard.core.errors import InputError
from guard.core.settings import Settings
from guard.files.settings import load_settings


@pytest.fixture(autouse=True)
def empty_folder_and_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("GUARD_")]:
        monkeypatch.delenv(name)


def load(text, overrides=None):
    Path("guard.yaml").write_text(text)
    return load_settings(overrides=overrides)


def test_no_file_an_empty_file_and_an_empty_section_give_the_defaults():
    assert load_settings() == load("") == load("gate:\n  # min_score: 1") == Settings()


def test_the_environment_beats_the_file_and_the_command_line_beats_both(monkeypatch):
    monkeypatch.setenv("GUARD_SERVER__PORT", "2")
    monkeypatch.setenv("GUARD_SERVER__WORKERS", "2")
    server = load("server: {host: here, port: 1, workers: 1}", {"server": {"workers": 3}}).server
    assert (server.host, server.port, server.workers) == ("here", 2, 3)


def test_off_is_a_word_in_the_file_and_the_environment(monkeypatch):
    settings = load("faithfulness: {mode: off}\ngate: {enabled: off}")
    assert (settings.faithfulness.mode, settings.gate.enabled) == ("off", False)
    monkeypatch.setenv("GUARD_FAITHFULNESS__MODE", "OFF")
    assert load("").faithfulness.mode == "off"


def test_the_environment_gives_lists_nulls_and_secrets_of_digits(monkeypatch):
    monkeypatch.setenv("GUARD_APP__ROUTES", '["/ask"]')
    monkeypatch.setenv("GUARD_GATE__MIN_SCORE", "null")
    monkeypatch.setenv("GUARD_ADMIN__TOKEN", "1234")
    settings = load("gate: {min_score: 1}")
    assert (settings.app.routes, settings.gate.min_score) == (("/ask",), None)
    assert settings.admin.token.get_secret_value() == "1234"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gate: {min_scor: 1}", 'guard.yaml: unknown setting "gate.min_scor". Did you mean "gate.min_score"'),
        ("faithfullness: {mode: off}", 'Did you mean "faithfulness"'),
        ("min_score: 1", 'Did you mean "gate.min_score"'),
        ("gate: {max_risk: 1}", 'Did you mean "faithfulness.max_risk"'),
        ("mode: shadwo", "'shadow' or 'off', not 'shadwo'"),
        ("gate: true", '"gate" should be a section'),
        ("gate: {min_score: .nan}", "finite"),
        ("upstream: {url: localhost}", "needs a full URL"),
        ("faithfulness: {checker: judge}", "judge.model is not set"),
        ("mode: shadow\ngate: {a: [}", "guard.yaml, line 2: not valid YAML"),
        ("mode: 2026-13-45", "guard.yaml: not valid YAML"),
        ("- shadow", "expected lines such as"),
    ],
)
def test_a_mistake_in_the_file_is_named_with_its_way_out(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("GUARD_GATE__MIN_SCOR", "1", 'GUARD_GATE__MIN_SCOR: .* Did you mean "gate.min_score"'),
        ("GUARD_GATE_MIN_SCORE", "1", "Did you mean GUARD_GATE__MIN_SCORE"),
        ("GUARD_GAET__ENABLED", "0", "Did you mean GUARD_GATE__ENABLED"),
        ("GUARD_SERVER__PORT", "http", "GUARD_SERVER__PORT: .*integer"),
        ("GUARD_APP__ROUTES", "/ask", "JSON"),
    ],
)
def test_a_mistake_in_the_environment_names_the_variable(monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message):
        load_settings()


def test_the_variables_that_kubernetes_sets_are_not_typos(monkeypatch):
    for name in ("GUARD_PORT", "GUARD_SERVICE_HOST", "GUARD_SERVICE_PORT", "GUARD_PORT_8080_TCP"):
        monkeypatch.setenv(name, "1")
    assert load_settings() == Settings()


def test_a_named_file_must_exist():
    with pytest.raises(InputError, match=r"absent\.yaml: No such file"):
        load_settings("absent.yaml")


def test_an_error_never_repeats_a_password():
    with pytest.raises(InputError) as error:
        load("upstream: {url: 'ftp://me:hunter2@host'}")
    assert "hunter2" not in str(error.value)
