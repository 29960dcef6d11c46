from datetime import UTC, datetime

import pytest

from guard.core.errors import InputError
from guard.files.settings import load_settings
from guard.scoring.hub import EMBEDDER
from tests.support.pages import next_commands


def test_enough_rows_certify_a_threshold_and_show_what_it_changes(tune, rows):
    found = tune(rows())
    assert (found["min_score"], found["certified"], found["labels_needed"]) == (0, True, 0)
    assert [table["no_answered"] for table in found["tables"].values()] == [5, 0]
    assert [flip["score"] for flip in found["flips"]] == [-1, -2, -3, -4, -5]
    assert "taken to be a random sample" in tune(rows(), text=True)


def test_too_few_rows_give_only_a_value_marked_uncertified(tune, rows):
    found = tune(rows(40))
    assert (found["min_score"], found["certified"], found["labels_needed"]) == (None, False, 19)
    assert found["uncertified"]["min_score"] == 2


def test_without_labels_it_shows_what_each_threshold_would_stop(tune, rows):
    found = tune(rows(95, answerable=None), "--report", "report.html")
    assert {"min_score": 44, "at_least": 0.49, "at_most": 0.49} in found["abstention_by_threshold"]
    assert (found["labels_needed"], len(found["label_next"]), found["uncertified"]) == (59, 10, None)


def test_two_scorers_are_never_mixed_and_rescoring_reuses_the_labels(tune, rows):
    file = rows(3, [{"gate_score": 1, "gate_scorer": "other", "answerable": True}])
    with pytest.raises(InputError, match="--rescore"):
        tune(file)
    found = tune(file, "--rescore")
    assert found["rows"] == 4
    assert "MiniLM" in found["scorer"]


def test_two_checkers_are_never_mixed(tune, rows):
    checked = {"answer": "Leave is 25 days.", "risk": 0.2, "checker": "nli"}
    other = checked | {"gate_score": 1, "answerable": True}
    with pytest.raises(InputError, match=r'risks .* 1 from "old"'):
        tune(rows(extra=[other | {"checker": "old"}], **checked), "--joint")
    found = tune(rows(extra=[other | {"checker": f"{EMBEDDER}@1", "risk": 0.9}], **checked), "--joint")
    assert (found["checker"], found["rows"], found["max_risk"]) == ("nli", 59, 0.2)
    assert any("because of their language" in note for note in found["notes"])


def test_a_near_miss_below_the_new_threshold_goes_on_in_doubt(tune, rows):
    found = tune(rows(extra=[{"question": "Who approves leave?", "gate_score": -1, "answerable": False}]))
    assert (found["min_score"], found["tables"]["proposed"]["no_answered"]) == (0, 1)
    assert any("1 of the rows would go on in doubt" in note for note in found["notes"])


def test_a_risk_is_measured_where_none_is_stored(tune, rows):
    answers = {"Leave is 25 days.": True, "Leave is 40 days.": False}
    extra = [{"gate_score": 1, "answer": answer, "faithful": fine} for answer, fine in answers.items()]
    found = tune(rows(-5, extra), "--max-hallucination", 0.1)
    assert list(found["tables"]["proposed"].values()) == [1, 0, 0, 1]
    assert not found["certified"]


def test_the_report_marks_a_missed_budget_and_names_a_command_that_applies_it(tune, rows, tmp_path):
    (config := tmp_path / "my bot.yaml").write_text("gate: {min_score: 30}")
    tune(rows(), "--config", config, "--max-false-abstention", 0.06, "--report", "r.html")
    page = (tmp_path / "r.html").read_text()
    assert f"Written {datetime.now(UTC):%Y-%m-%d}" in page
    now, proposed = page.split("Proposed: ")
    assert "stops 30 of 59" in now and "over the budget of 6%" in now
    assert "within the budget of 6%" in proposed
    [(_, *arguments)] = next_commands(page)
    tune(*arguments)
    assert load_settings(config).gate.min_score == 0


def test_users_text_stays_text_in_the_report_and_the_terminal(tune, rows, tmp_path):
    printed = tune(rows(question="<script>alert(1)</script>\x1b[2J\x07"), "--report", "r.html", text=True)
    page = (tmp_path / "r.html").read_text()
    assert "\x07" not in printed
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("<svg") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--max-false-abstention", 5], "0.05 for 5%"),
        (["--confidence", "nan"], "0.95 for 95%"),
        (["--max-false-abstention", 0.1, "--max-hallucination", 0.1], "one budget"),
        (["--profile", "shop"], 'no "shop"'),
        (["--days", 3], "from the log"),
        (["--joint"], "has an answer"),
    ],
)
def test_bad_options_are_refused_with_the_way_out(tune, rows, arguments, message):
    with pytest.raises(InputError, match=message):
        tune(rows(), *arguments)


def test_the_report_never_replaces_the_labelled_rows(tune, rows):
    before = (file := rows()).read_text()
    with pytest.raises(InputError, match="it is the input"):
        tune(file, "--report", file.name)
    assert file.read_text() == before


def test_a_bad_row_is_never_skipped(tune, rows):
    with pytest.raises(InputError, match='65: "answerable"'):
        tune(rows(extra=[{"answerable": "maybe"}]))


def test_a_users_own_column_named_risk_is_ignored(tune, rows):
    assert tune(rows(risk="high", checker=7))["certified"]
