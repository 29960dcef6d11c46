import pytest

from tests.support.replies import ANSWER, LEAVE, QUESTION

ROW = {
    "question": "How much paid leave do part-time staff get?",
    "contexts": [LEAVE],
    "reference": "Not in the documents",
}
SOURCED = "Full-time staff get 25 days of paid leave a year"
MISSING = "The documents do not say how much part-time staff get."


@pytest.mark.parametrize("answer", [f"{SOURCED}. {MISSING}", f"{MISSING} {SOURCED}."])
@pytest.mark.parametrize("only", ["faithfulness", "context_recall"])
def test_an_honest_partial_answer_is_neither_a_missed_abstention_nor_unfaithful(run, judge, answer, only):
    found = run([ROW | {"answer": answer}], "--only", only, "--json").json
    (row,) = found["rows"]
    assert (row["outcome"], row["declined"], row["diagnosis"]) == ("answered", [MISSING], [])
    assert row["scores"].get("faithfulness", 1) == row["scores"]["correct_abstention"] == 1
    assert found["abstention"]["correct_abstentions"] == 1


def test_a_guess_after_the_admission_is_both(run, judge):
    answer = f"{MISSING} Part-time staff get 12 days of paid leave."
    (row,) = run([ROW | {"answer": answer}], "--only", "faithfulness", "--json").json["rows"]
    assert row["diagnosis"] == ["prompt or model", "missed abstention"]


def test_one_sentence_may_answer_one_part_and_decline_another(run, judge):
    rest = "but the documents do not say whether it can be sold."
    row = {"question": QUESTION, "contexts": [f"{SOURCED}, paid."], "answer": f"{SOURCED}, {rest}"}
    (row,) = run([row | {"answerable": True}], "--only", "faithfulness", "--json").json["rows"]
    assert (row["declined"], row["scores"]) == ([rest], {"faithfulness": 1, "answer_rate": 1})


def test_local_scores_come_with_their_record_before_the_advice(run, scripted, monkeypatch):
    monkeypatch.setattr("guard.evals.local.prepared_name", lambda model, device: model)
    labelled = [(ANSWER, True), ("Leave is perhaps 25 days.", True), ("Staff get a unicorn.", False)]
    rows = [{"question": QUESTION, "contexts": [LEAVE], "answer": a, "faithful": f} for a, f in labelled]
    shown = run(rows, "--only", "faithfulness").out
    record = shown.index("it flagged 1 of 2 labelled faithful and 1 of 1 labelled unfaithful")
    assert record < shown.index("change the model")
