import pytest

from tests.support.replies import ANSWER, CAKE, LEAVE, PHRASE, QUESTION

ROW = {"question": QUESTION, "contexts": [CAKE, LEAVE], "answer": ANSWER, "reference": ANSWER}
THREE_CLAIMS = f"{LEAVE} Staff also get a free company car."


def test_one_unsupported_claim_of_three_scores_two_thirds(run):
    found = run([ROW | {"answer": THREE_CLAIMS}], "--json").json
    assert round(found["metrics"]["faithfulness"], 2) == 0.67
    assert found["rows"][0]["unsupported"] == ["Staff also get a free company car."]
    assert (found["metrics"]["context_precision"], found["metrics"]["context_recall"]) == (0.5, 1)
    assert [how.startswith("local stand-in") for how in found["methods"].values()] == [True] * 4


def test_recall_is_the_share_of_the_reference_that_was_retrieved(run):
    rows = [ROW | {"reference": THREE_CLAIMS}, ROW | {"contexts": []}]
    found = run(rows, "--only", "context_recall", "--json").json
    assert [row["scores"]["context_recall"] for row in found["rows"]] == pytest.approx([2 / 3, 0])


def test_a_faithful_answer_to_another_question_is_dodging(run):
    rows = [ROW | {"answer": answer} for answer in (ANSWER, "25 days.", CAKE, PHRASE)]
    found = run(rows, "--only", "answer_relevancy", "--only", "faithfulness", "--json").json["rows"]
    assert [row["diagnosis"] for row in found] == [[], [], ["dodging"], ["false abstention"]]
    assert found[3]["scores"]["answer_relevancy"] == 0
