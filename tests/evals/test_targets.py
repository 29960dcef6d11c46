from guard.demo.chat import prompt
from tests.support.replies import ANSWER, GOOD, LEAVE, QUESTION

ROW = {"question": QUESTION, "contexts": [LEAVE], "reference": ANSWER}
OFF_TOPIC = ROW | {"question": "Who won the cup?", "reference": "Not in the documents"}
RECALL = ["--only", "context_recall", "--json"]


def test_a_model_is_asked_with_the_rows_passages(run, upstream):
    upstream.says(ANSWER)
    options = ["--model", "m", "--max-tokens", 9, "--header", "Authorization: Bearer k"]
    found = run([ROW | {"answer": "Stale."}], "--target", f"{upstream.url}/v1", *options, *RECALL).json
    (seen,) = upstream.requests
    assert (seen.target, seen.header("authorization")) == ("/v1/chat/completions", "Bearer k")
    assert (seen.json["max_tokens"], seen.json["messages"][-1]["content"]) == (9, prompt(QUESTION, [LEAVE]))
    assert found["rows"][0]["answer"] == ANSWER


def test_a_guards_abstention_is_read_with_its_reason(run, upstream, start):
    upstream.says(GOOD)
    found = run([ROW, OFF_TOPIC], "--target", f"{start().url}/v1", "--model", "m", *RECALL).json
    replies = [(row["outcome"], row["reason"]) for row in found["rows"]]
    assert replies == [("answered", ""), ("abstained", "low_relevance")]


def test_an_error_or_an_empty_reply_is_never_an_abstention(run, upstream, dead_port):
    gate = ["--model", "m", "--metric", "correct_abstention", "--min-score", 0.5, *RECALL]
    for arrange in (lambda: upstream.sends({"error": "down"}, status=500), lambda: upstream.says("")):
        arrange()
        done = run([OFF_TOPIC], "--target", upstream.url, *gate)
        assert (done.status, done.json["rows"][0]["outcome"]) == (1, "error")
        assert not any(done.json["abstention"].values())
    done = run([OFF_TOPIC], "--target", f"http://127.0.0.1:{dead_port}", *RECALL)
    assert (done.status, "Is it running?" in done.err) == (2, True)


def test_an_app_is_scored_on_its_own_sources(run, upstream, monkeypatch):
    monkeypatch.setenv("GUARD_APP__QUESTION", "$.input.query")
    upstream.sends({"answer": ANSWER, "sources": [{"text": LEAVE}]})
    found = run([{"question": QUESTION, "reference": ANSWER}], "--target", upstream.url, *RECALL).json
    assert (upstream.requests[0].target, upstream.requests[0].json) == (
        "/chat",
        {"input": {"query": QUESTION}},
    )
    assert found["metrics"] == {"context_recall": 1}


def test_sources_that_a_guard_emptied_are_not_blamed_on_retrieval(run, upstream, start, monkeypatch):
    upstream.sends({"answer": "I don't know.", "sources": [{"text": LEAVE}]})
    guard = start(upstream={"kind": "app"})
    found = run([ROW], "--target", guard.url, *RECALL).json
    assert (found["metrics"], found["diagnosis"]) == (
        {"context_recall": None},
        ["false abstention", "not scored"],
    )
    monkeypatch.setenv("GUARD_APP__RETRIEVAL_URL", f"{upstream.url}/search")
    assert run([ROW], "--target", guard.url, *RECALL).json["metrics"] == {"context_recall": 1}
