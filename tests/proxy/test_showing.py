import json

import pytest
from markdown_it import MarkdownIt

from tests.support.replies import ANSWER, CAKE, GOOD, LEAVE, PHRASE, QUESTION, QUOTE, sse
from tests.support.sdks import ask

pytestmark = pytest.mark.usefixtures("scripted")
each_dialect = pytest.mark.parametrize("dialect", ["chat", "responses", "anthropic"])
plain_and_streamed = pytest.mark.parametrize("stream", [False, True])
NAMED = {"text": LEAVE, "id": "hr-1", "title": "Leave policy", "url": "https://example.com/leave"}
FOOTNOTE = "\n\nSources:\n1. [Leave policy](https://example.com/leave)"
SENTENCE = "Full-time staff get 25 days of paid leave a year."


def said(reply):
    return reply.json()["choices"][0]["message"]["content"]


@each_dialect
@pytest.mark.parametrize(("stream", "release"), [(False, "hold"), (True, "hold"), (True, "sentence")])
def test_an_answer_ends_with_its_sources_and_an_abstention_has_none(
    start, upstream, dialect, stream, release
):
    guard = start(citation={"show": "footnotes"}, streaming={"release": release})
    more = " Unused leave expires on 31 March."
    for draft, shown in (
        (GOOD + more, ANSWER + more + FOOTNOTE),
        (f"{ANSWER}\n{QUOTE}", ANSWER + FOOTNOTE),
        (ANSWER, PHRASE),
    ):
        upstream.says(draft)
        assert ask(guard, dialect, stream, passages=[CAKE, NAMED]).text == shown


def test_a_passage_with_no_title_is_shown_by_its_quote_and_the_system_prompt_never(start, upstream):
    upstream.says(GOOD)
    guard = start(citation={"show": "footnotes", "heading": "Quellen:"})
    assert said(guard.ask()) == f"{ANSWER}\n\nQuellen:\n1. “{SENTENCE}”"
    messages = [{"role": "system", "content": LEAVE}, {"role": "user", "content": QUESTION}]
    assert said(guard.ask(passages=[CAKE], messages=messages)) == ANSWER


@pytest.mark.parametrize(
    ("url", "links"),
    [
        ("https://example.com/a) ![x](b", ["https://example.com/a%29%20!%5Bx%5D%28b"]),
        ("javascript:alert(1)", []),
    ],
)
def test_a_title_and_a_link_stay_text(start, upstream, url, links):
    upstream.says(GOOD)
    title = "# a](https://x.example) ![i](https://x.example/i)\n\n<img src=x> *b* `c` &lt; _d_ e_f \\"
    text = said(start(citation={"show": "footnotes"}).ask(passages=[NAMED | {"title": title, "url": url}]))
    [line] = [token.children for token in MarkdownIt().parse(text) if token.type == "inline"][-1:]
    assert [token.attrs["href"] for token in line if token.type == "link_open"] == links
    assert "".join(token.content for token in line if token.type == "text") == " ".join(title.split())
    assert {token.type for token in line} <= {"text", "link_open", "link_close"}


@pytest.mark.parametrize("path", ["chat/completions", "responses", "messages"])
@plain_and_streamed
def test_the_reply_or_its_last_event_carries_the_decision_and_the_citations(start, upstream, path, stream):
    guard = start(citation={"show": "field"})
    cited = NAMED | {"passage": 1, "start": 0, "end": len(SENTENCE), "text": SENTENCE}
    for draft, decision, reason in ((GOOD, "answer", None), (ANSWER, "abstain", "quote_missing")):
        upstream.says(draft)
        reply = guard.post(
            f"/v1/{path}", json=guard.body(passages=[CAKE, NAMED], input=QUESTION, stream=stream)
        )
        lines = [line.removeprefix("data: ") for line in reply.text.splitlines() if "{" in line]
        *earlier, last = map(json.loads, lines)
        assert not any("guard" in event for event in earlier)
        assert last["guard"] == {
            "id": reply.headers["x-guard-id"],
            "decision": decision,
            "reason": reason,
            "citations": [] if reason else [cited],
            "unsupported": [],
        }


@pytest.mark.parametrize("keep_quote", [False, True])
def test_unsupported_spans_point_into_the_text_that_is_delivered(start, upstream, keep_quote):
    wrong = "Each of them gets a unicorn."
    upstream.says(f"{GOOD} {wrong} Unused leave expires on 31 March.")
    for remedy, spans in (("flag", [wrong]), ("trim", [])):
        settings = {"on_failure": remedy, "faithfulness": {"mode": "enforce"}}
        reply = start(citation={"show": "field", "keep_quote": keep_quote}, **settings).ask()
        told = reply.json()["guard"]
        assert (
            told["mended"],
            [said(reply)[each["start"] : each["end"]] for each in told["unsupported"]],
        ) == (remedy, spans)


def test_an_apps_sources_are_shown_too(start, upstream):
    sources, asked = [{"text": LEAVE, "metadata": NAMED}], {"question": QUESTION}
    upstream.sends({"answer": ANSWER, "sources": sources})
    guard = start(upstream={"kind": "app"}, citation={"show": "footnotes"})
    assert guard.post("/chat", json=asked).json()["answer"] == ANSWER + FOOTNOTE
    upstream.sends(*sse({"answer": ANSWER}, {"sources": sources}, b"[DONE]"), type="text/event-stream")
    *_, last, done = (
        start(upstream={"kind": "app"}, citation={"show": "field"})
        .post("/chat", json=asked)
        .text.split("\n\n")[:-1]
    )
    assert (json.loads(last[5:])["guard"]["citations"][0]["title"], done) == ("Leave policy", "data: [DONE]")


HELP = f"{LEAVE} Other questions go to the people team at people@example.com, or to HR."


@pytest.mark.parametrize(
    ("more", "kept"),
    [
        ("Please ask the people team.", "Please ask the people team."),
        ("Ask HR.", "Ask HR."),
        ("The team has no rule on it, but you could ask the people team.", "You could ask the people team."),
        ("Please ask the finance team about paid leave.", None),
        ("Please ask the people team at leave@example.com.", None),
        ("Please ask the people team for a unicorn.", None),
        ("", None),
    ],
)
def test_a_refusal_keeps_a_pointer_that_the_passages_support(start, upstream, more, kept):
    upstream.says(f"{PHRASE} {more}")
    guard = start(abstain={"keep_pointer": True}, faithfulness={"mode": "monitor"})
    reply = guard.ask(passages=[HELP])
    assert (said(reply), reply.headers["x-guard-reason"]) == (
        f"{PHRASE}\n{kept}" if kept else PHRASE,
        "model_abstained",
    )
    assert b"whom to ask" in upstream.requests[0].body


def test_by_default_a_refusal_is_the_phrase_alone(start, upstream):
    upstream.says(f"{PHRASE} Please ask the people team.")
    assert said(start().ask(passages=[HELP])) == PHRASE
