import json
import subprocess
import sys

import pytest

LEAVE = "Staff get 25 days of leave a year."
ROW = {"question": "How many days of leave do staff get?", "contexts": [LEAVE]}


@pytest.fixture
def check(tmp_path):
    def check(*arguments, rows=()):
        text = "\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows)
        (tmp_path / "rows.jsonl").write_text(text)
        command = [sys.executable, "-c", "from guard.cli.main import main; main()", "check", *arguments]
        done = subprocess.run(command, input=text, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, [json.loads(line) for line in done.stdout.splitlines()], done.stderr

    return check


def test_good_rows_are_printed_in_order_around_a_bad_one(check):
    rows = [ROW | {"id": "a"}, "{oops", ROW | {"question": "Who won the cup?"}, ROW | {"contexts": []}]
    status, decisions, errors = check("rows.jsonl", rows=rows)
    assert [(d["id"], d["reason"]) for d in decisions] == [
        ("a", None),
        ("3", "low_relevance"),
        ("4", "no_context"),
    ]
    assert "rows.jsonl, line 2: not valid JSON" in errors
    assert status == 2


def test_one_check_runs_alone_on_standard_input(check):
    row = ROW | {"question": "Who won the cup?", "answer": "Staff get 25 days."}
    rows = [row | {"quote": quote} for quote in (LEAVE, LEAVE.replace("25", "30"), "")]
    status, decisions, _ = check("-", "--only", "citation", rows=rows)
    assert [d["reason"] for d in decisions] == [None, "quote_not_found", "quote_missing"]
    assert (status, decisions[0]["gate"]) == (0, None)


def test_the_settings_file_sets_the_threshold(check, tmp_path):
    (tmp_path / "strict.yaml").write_text("gate: {min_score: 99}")
    assert check("rows.jsonl", "--config", "strict.yaml", rows=[ROW])[1][0]["reason"] == "low_relevance"


def test_a_missing_file_is_named(check):
    status, _, errors = check("gone.jsonl")
    assert status == 2
    assert "gone.jsonl: No such file" in errors


def test_a_row_that_could_not_be_checked_fails_the_command(check, tmp_path):
    (tmp_path / "guard.yaml").write_text("limits: {check_seconds: 0.000001}")
    status, decisions, errors = check("rows.jsonl", rows=[ROW | {"contexts": [LEAVE * 200]}])
    assert (status, decisions[0]["decision"]) == (2, "error")
    assert "line 1: not checked" in errors


def test_a_sheet_is_checked_and_rows_without_text_are_counted(check, tmp_path):
    (tmp_path / "log.csv").write_text("id,question,contexts,decision\na,,[],answer\nb,Leave?,[],abstain\n")
    status, decisions, errors = check("log.csv", "--only", "citation")
    assert (status, [decision["id"] for decision in decisions]) == (0, ["b"])
    assert "no text for them: 1" in errors
