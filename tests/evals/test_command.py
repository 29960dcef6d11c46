import csv
import json
import re
from pathlib import Path

import pytest

from guard.core.errors import InputError
from guard.testing import assert_scores
from tests.support.pages import next_commands
from tests.support.replies import ANSWER, CAKE, PHRASE, QUESTION

OTHER = "The car park closes at night."
GOOD = {"question": QUESTION, "contexts": [ANSWER, CAKE], "answer": ANSWER, "reference": ANSWER}
INVENTED = GOOD | {"question": "And interns?", "answer": "Interns get 90 days."}
REFUSED = GOOD | {"question": "How much leave?", "answer": PHRASE}
OFF_TOPIC = GOOD | {"question": "Who won the cup?", "answer": PHRASE, "reference": "Not in the documents"}
GARBLED = GOOD | {"question": "A garbled one?"}
# Relevancy with a judge loads an embedding model, which is slow.
THREE = ["--only", "faithfulness", "--only", "context_precision", "--only", "context_recall"]
pytestmark = pytest.mark.usefixtures("judge")


def gate(name, least):
    return ["--metric", name, "--min-score", least]


def test_abstentions_fill_the_table_and_never_raise_faithfulness(run):
    found = run([GOOD, INVENTED, REFUSED, OFF_TOPIC], *THREE, "--json").json
    assert found["metrics"] == {"faithfulness": 0.5, "context_precision": 1, "context_recall": 1}
    counts = {"false_abstentions": 1, "correct_abstentions": 1, "answerable": 3, "unanswerable": 1}
    assert found["abstention"] == counts
    assert found["details"]["correct_abstention"]["interval"] == pytest.approx([0.2065, 1], abs=1e-4)
    assert [row["diagnosis"] for row in found["rows"]] == [[], ["prompt or model"], ["false abstention"], []]


def test_a_draft_that_the_guard_withheld_is_an_abstention(run):
    found = run([GOOD, INVENTED | {"decision": "abstain"}], *THREE, "--json").json
    assert (found["metrics"]["faithfulness"], found["abstention"]["false_abstentions"]) == (1, 1)


@pytest.mark.parametrize(("rank", "precision"), [(0, 1), (1, 0.5), (2, 1 / 3)])
def test_a_useful_passage_counts_for_less_further_down(run, rank, precision):
    passages = [CAKE, OTHER]
    passages.insert(rank, ANSWER)
    found = run([GOOD | {"contexts": passages}], *THREE, "--json").json
    assert found["metrics"]["context_precision"] == pytest.approx(precision)
    assert found["diagnosis"] == (["ranking"] if rank else [])


def test_each_gate_must_pass(run):
    rows = [GOOD, INVENTED]
    assert run(rows, *THREE, *gate("faithfulness", 0.5), *gate("context_recall", 1)).status == 0
    done = run(rows, *THREE, *gate("context_recall", 0.5), *gate("faithfulness", 0.6))
    assert done.status == 1
    assert "FAILED: faithfulness is 0.500, below 0.6." in done.out


def test_a_gate_on_what_could_not_be_scored_fails(run):
    assert run([REFUSED], *THREE, *gate("faithfulness", 0)).status == 1
    assert run([GOOD], *THREE, *gate("correct_abstention", 0.1)).status == 1


def test_an_unscored_row_is_shown_and_fails_a_gate_that_it_could_change(run):
    done = run([GOOD, GARBLED], *THREE, *gate("faithfulness", 0.9), "--json")
    assert (done.status, done.json["metrics"]["faithfulness"]) == (1, 1)
    assert "faithfulness (1)" in done.err
    assert run([GOOD, GARBLED], *THREE, *gate("faithfulness", 0.5)).status == 0


def test_a_second_run_asks_the_judge_only_what_is_new(run, judge):
    run([GOOD], *THREE)
    judge.requests.clear()
    assert run([GOOD, INVENTED], *THREE, "--json").json["metrics"]["faithfulness"] == 0.5
    assert judge.requests
    assert not any(QUESTION.encode() in seen.body for seen in judge.requests)


def test_a_bot_that_judges_itself_brings_a_warning(run):
    assert "the bot's own model" in run([GOOD], *THREE, "--model", "maker/Scripted").out


def test_worse_retrieval_trips_the_gate_and_takes_the_blame(run):
    run([GOOD, INVENTED, OFF_TOPIC], *THREE, "--save", "before.json")
    saved, against = Path("before.json").read_text(), ["--baseline", "before.json", "--margin", 0.05]
    same = run([OFF_TOPIC, INVENTED, GOOD], *THREE, *against, "--json")
    assert (same.status, same.json["warnings"], same.json["comparison"]["flips"]) == (0, [], [])

    rows = [GOOD | {"contexts": [OTHER], "answer": PHRASE}, INVENTED, OFF_TOPIC]
    done = run(rows, *THREE, *against, "--json", "--save", "before.json")
    assert (done.status, done.json["diagnosis"]) == (1, ["retrieval", "prompt or model"])
    recall = done.json["comparison"]["differences"]["context_recall"]
    assert recall["interval"][0] < recall["change"] == -0.5 < recall["interval"][1]
    assert [(f["question"], f["direction"]) for f in done.json["comparison"]["flips"]] == [
        (QUESTION, "worse")
    ]
    assert Path("before.json").read_text() == saved


def test_a_few_rows_that_lose_their_passages_are_blamed_on_retrieval_alone(run):
    rows = [GOOD | {"question": f"Question {number}?"} for number in range(10)]
    run(rows, *THREE, "--save", "before.json")
    for lost, answer in ((1, PHRASE), (2, PHRASE), (2, ANSWER)):
        worse = [row | {"contexts": [OTHER], "answer": answer} for row in rows[:lost]] + rows[lost:]
        done = run(worse, *THREE, "--baseline", "before.json", "--margin", 0.05, "--json")
        assert (done.status, done.json["diagnosis"]) == (1, ["retrieval"])
    assert run(worse, *THREE, "--json").json["diagnosis"] == ["retrieval"]


def test_saved_runs_compare_with_a_warning_where_set_or_judge_differs(run, monkeypatch):
    run([GOOD], *THREE, "--save", "a.json")
    monkeypatch.setenv("GUARD_JUDGE__MODEL", "another")
    monkeypatch.setenv("GUARD_JUDGE__API_KEY", "sk-secret")
    run([INVENTED], *THREE, "--save", "b.json")
    done = run("b.json", "--baseline", "a.json", "--margin", 1)
    assert done.status == 1
    assert all(said in done.out for said in ("set differs", "judge differs", "share no scored question"))
    assert "sk-secret" not in Path("b.json").read_text()


def test_a_row_that_loses_its_score_cannot_slip_past_the_baseline(run):
    run([GOOD, GOOD], *THREE, "--save", "a.json")
    assert (
        run([GOOD, GOOD | {"answer": "garbled"}], *THREE, "--baseline", "a.json", "--margin", 0.1).status == 1
    )


def test_the_report_marks_missed_targets_and_names_commands_that_run(run):
    run([GOOD, INVENTED, REFUSED], *THREE, "--header", "X-Key: sesame", "--report", "out.html")
    page = Path("out.html").read_text()
    assert re.findall(r"(\w+) <span[^>]*>below target", page) == ["faithfulness", "answer_rate"]
    assert "sesame" not in page
    tune, (_, *keep), (_, *compare) = next_commands(page)
    assert tune == ["tune"]
    assert run(*keep).status == 0
    assert "Against the baseline" in run(*compare).out


def test_users_text_stays_text_and_the_worst_row_comes_first(run):
    odd = INVENTED | {"question": "=1+1 <script>x</script> [/bold] \x1b[2J"}
    done = run([GOOD, odd], *THREE, "--csv", "out.csv", "--report", "out.html")
    assert "\x1b" not in done.out
    assert done.out.index("[/bold]") < done.out.index("How many days")
    with open("out.csv", encoding="utf-8-sig", newline="") as sheet:
        first = next(csv.DictReader(sheet))
    assert (first["question"], first["faithfulness"]) == ("'" + odd["question"], "0.0")
    page = Path("out.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--metric", "faithfulness"], "its own --min-score"),
        (gate("truth", 0.5), 'no metric "truth"'),
        (gate("faithfulness", 90), "from 0 to 1"),
        (gate("faithfulness", "nan"), "from 0 to 1"),
        (["--margin", 0.1], "needs a baseline"),
        (["--baseline", "set.jsonl"], "not a saved run"),
        (["--csv", "set.jsonl"], "is the input"),
        (["--save", "missing/run.json"], "cannot be written"),
        (["--target", "localhost"], "full URL"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(run, judge, arguments, said):
    done = run([GOOD], *arguments)
    assert (done.status, done.out, judge.requests) == (2, "", [])
    assert said in done.err
    assert json.loads(Path("set.jsonl").read_text()) == GOOD


def test_a_bad_row_or_an_empty_set_is_bad_input(run):
    done = run([GOOD, {"contexts": []}])
    assert (done.status, "line 2" in done.err) == (2, True)
    assert run([]).status == 2


def test_the_pytest_helper_fails_with_the_diagnosis(golden, tmp_path, monkeypatch):
    monkeypatch.setattr("guard.evals.evaluate.cache_folder", lambda: tmp_path)
    file = golden([GOOD, INVENTED])
    assert assert_scores(file, faithfulness=0.5).metrics == {"faithfulness": 0.5}
    with pytest.raises(AssertionError, match=r"(?s)below 0\.9.*Prompt or model.*And interns"):
        assert_scores(file, faithfulness=0.9)
    with pytest.raises(InputError, match="Nothing to assert"):
        assert_scores(file)
