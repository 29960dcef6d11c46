from pathlib import Path

import pytest

from guard.core.errors import InputError
from guard.files.settings import load_settings
from guard.runtime.summary import warnings

SHIPPED = (Path(__file__).parents[2] / "config/guard.yaml").read_text()
FILE = Path("guard.yaml")


def test_only_the_tuned_lines_change(tune, rows):
    FILE.write_text(SHIPPED)
    FILE.chmod(0o600)
    tune(rows(), "--write")
    changed = set(FILE.read_text().splitlines()) ^ set(SHIPPED.splitlines())
    assert changed == {
        "  min_score: null",
        "  min_score: 0.0",
        "  below: null",
        "  below: verify",
        "  scorer: app",
    }
    assert FILE.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "text", [None, "", "# mine", "gate:\n  # mine\nmode: shadow\n", "gate: {}  # mine\n"]
)
def test_any_settings_file_or_none_takes_the_threshold(tune, rows, text):
    if text is not None:
        FILE.write_text(text)
    tune(rows(), "--write")
    assert (load_settings().gate.min_score, load_settings().gate.scorer) == (0, "app")
    assert ("# mine" in FILE.read_text()) == bool(text)


@pytest.mark.parametrize(
    ("gate", "below"),
    [("{}", "verify"), ("{min_score: -3}", "abstain"), ("{min_score: -3, below: verify}", "verify")],
)
def test_the_kind_of_gate_in_force_is_written_and_so_stays(tune, rows, gate, below):
    FILE.write_text(f"gate: {gate}\n")
    found = tune(rows(), "--write")
    assert (load_settings().gate.below, found["below"]) == (below, below)
    assert load_settings().policy.version == found["policy_version"]


def test_a_profile_with_a_threshold_of_its_own_keeps_its_hard_gate(tune, rows):
    FILE.write_text("profiles:\n  shop: {prefix: /shop, gate: {min_score: 2}}\n  hr: {prefix: /hr}\n")
    tune(rows(), "--write")
    assert [bot.verifies for bot in load_settings().bots().values()] == [True, False, True]


def test_a_profile_is_written_alone(tune, rows):
    FILE.write_text("profiles:\n  shop: {prefix: /shop}\n")
    tune(rows(), "--write", "--profile", "shop")
    assert [bot.gate.min_score for bot in load_settings().bots().values()] == [None, 0]


def test_the_joint_policy_is_written_whole(tune, rows):
    file = rows(answer="Leave is 25 days.", risk=0.25, checker="nli")
    with pytest.raises(InputError, match='the risks are from "nli"'):
        tune(file, "--joint", "--write")
    found = tune(file, "--joint", "--write", "--force")
    assert load_settings().policy.version == found["policy_version"]
    assert (load_settings().faithfulness.max_risk, load_settings().faithfulness.scorer) == (0.25, "nli")


def test_a_limit_for_the_upstream_judge_is_tuned_only_on_its_own_verdicts(tune, rows):
    FILE.write_text("faithfulness: {checker: upstream}\n")
    with pytest.raises(InputError, match="your settings ask the upstream"):
        tune(rows(answer="Leave is 25 days.", risk=0.25, checker="nli"), "--joint", "--write")
    tune(rows(answer="Leave is 25 days.", risk=0, checker="upstream m"), "--joint", "--write")
    assert load_settings().faithfulness.scorer == "upstream m"
    assert warnings(load_settings().changed({"gate": {"enabled": False}})) == []


@pytest.mark.parametrize(
    ("made", "why"), [({"fair": 10}, "not certified"), ({"gate_scorer": "old"}, '"old"')]
)
def test_a_doubtful_value_is_written_only_by_force(tune, rows, made, why):
    with pytest.raises(InputError, match=why):
        tune(rows(**made), "--write")
    assert not FILE.exists()
    tune(rows(**made), "--write", "--force")
    assert load_settings().gate.min_score == 0


def test_a_variable_that_would_mask_the_value_is_named(tune, rows, monkeypatch):
    monkeypatch.setenv("GUARD_GATE__MIN_SCORE", "-3")
    with pytest.raises(InputError, match="GUARD_GATE__MIN_SCORE"):
        tune(rows(), "--write")
    assert [file.name for file in Path().iterdir()] == ["rows.jsonl"]
