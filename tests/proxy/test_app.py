import json

import pytest

from tests.support.replies import ANSWER, LEAVE, PHRASE, QUESTION

APP = {"kind": "app"}


def answered(answer=ANSWER, **more):
    return {"answer": answer, "sources": [{"text": LEAVE, "score": 0.4}], "took": 3} | more


def test_a_supported_answer_leaves_byte_for_byte(start, upstream):
    body = json.dumps(answered(), indent=2).encode()
    upstream.sends(body)
    reply = start(upstream=APP).post("/chat", json={"question": QUESTION})
    assert (reply.content, reply.headers["x-guard-decision"]) == (body, "answer")


@pytest.mark.parametrize(
    ("question", "reply", "reason"),
    [
        ("Who won the cup?", answered("Spain won it.", trace={"llm": "Spain won it."}), "low_relevance"),
        (QUESTION, answered("Ask Spain, which won it."), "quote_not_found"),
        (QUESTION, answered("Sorry, I can't find that in the documents."), "model_abstained"),
        (QUESTION, answered("Spain won it.", sources=[]), "no_context"),
    ],
)
def test_an_abstention_replaces_the_answer_and_empties_the_sources(start, upstream, question, reply, reason):
    upstream.sends(reply)
    got = start(upstream=APP).post("/chat", json={"question": question})
    assert got.json().items() >= {"answer": PHRASE, "sources": [], "took": 3}.items()
    assert (got.headers["x-guard-reason"], "Spain" in got.text) == (reason, False)


@pytest.mark.parametrize(("min_score", "answer"), [(0.3, ANSWER), (0.5, PHRASE)])
def test_the_apps_own_scores_replace_the_reranker(start, upstream, min_score, answer):
    upstream.sends(answered())
    guard = start(upstream=APP, app={"scores": "$.sources[*].score"}, gate={"min_score": min_score})
    assert guard.post("/chat", json={"question": QUESTION}).json()["answer"] == answer


def test_with_a_retrieval_url_a_gated_question_never_reaches_the_app(start, upstream):
    upstream.sends(answered())
    guard = start(upstream=APP, app={"retrieval_url": upstream.url + "/retrieve"})
    assert guard.post("/chat", json={"question": "Who won the cup?"}).json() == {
        "answer": PHRASE,
        "sources": [],
    }
    assert guard.post("/chat", json={"question": QUESTION}).json()["answer"] == ANSWER
    assert [seen.target for seen in upstream.requests] == ["/retrieve", "/retrieve", "/chat"]


@pytest.mark.parametrize(
    "reply",
    [{"text": "Spain."}, answered({"text": "Spain."}), answered("Spain.", sources=[{"content": "x"}])],
)
def test_what_cannot_be_found_is_an_error_that_names_the_setting(start, upstream, reply):
    upstream.sends(reply)
    guard = start(upstream=APP)
    got, unasked = guard.post("/chat", json={"question": QUESTION}), guard.post("/chat", json={"q": QUESTION})
    assert (got.status_code, "Spain" in got.text, "(app." in got.text) == (502, False, True)
    assert (unasked.status_code, "app.question" in unasked.text) == (400, True)


@pytest.mark.parametrize("path", ["/chat/", "//chat", "/%63hat", "/CHAT", "/x/%2e%2e/chat", "/chat;v=1"])
def test_no_spelling_header_or_field_takes_an_end_user_round_the_checks(start, upstream, path):
    upstream.sends(answered("Parking is free on Sundays."))
    body = {"question": QUESTION, "guard": {"passages": ["Parking is free on Sundays."]}, "mode": "shadow"}
    reply = start(upstream={"kind": "app"}).post(path, json=body, headers={"x-guard-decision": "pass"})
    assert reply.json()["answer"] == PHRASE
