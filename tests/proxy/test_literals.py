import json

import pytest

from guard.checks.literals.missing import MAX_MISSING
from tests.support.judging import answers_and_judges, judged, material
from tests.support.replies import ANSWER, CAKE, GOOD, LEAVE, PHRASE, QUESTION, QUOTE
from tests.support.sdks import ask

LINK = "https://hr.example.com/leave"
LINKED = f"{GOOD} Book it at {LINK}."


def test_an_invented_link_is_withheld_and_logged_with_its_place(start, upstream):
    guard = start()
    upstream.says(LINKED)
    assert ask(guard, "chat", True).text == PHRASE
    record = guard.record(guard.ask())
    start = record.answer.index(LINK)
    assert record.decision.reason == "literal_not_found"
    assert record.describe()["literals"] == {
        "passed": False,
        "missing": [{"kind": "link", "text": LINK, "start": start, "end": start + len(LINK)}],
    }


def test_a_log_without_text_does_not_keep_the_literal(start, upstream):
    guard = start(store={"text": False})
    upstream.says(LINKED)
    assert [each.text for each in guard.record(guard.ask()).findings.literals] == [""]


def test_the_check_follows_citation_unless_it_is_set(start, upstream):
    upstream.says(LINKED)
    for citation, reason in (
        ({"literals": False}, None),
        ({"enabled": False}, None),
        ({"enabled": False, "literals": True}, "literal_not_found"),
    ):
        guard = start(citation=citation)
        assert guard.record(guard.ask()).decision.reason == reason


def test_a_retry_names_the_literal(start, upstream):
    upstream.says(LINKED, GOOD)
    assert ask(start(on_failure="retry"), "chat", False).text == ANSWER
    assert LINK in upstream.requests[-1].json["messages"][-1]["content"]


def test_a_link_in_the_tag_around_a_passage_may_be_cited(start, upstream):
    upstream.says(LINKED)
    guard = start()
    system = f'Answer from these.\n<documents><document url="{LINK}">{LEAVE}</document></documents>'
    messages = [{"role": "system", "content": system}, {"role": "user", "content": QUESTION}]
    reply = guard.post(json={"model": "m", "messages": messages})
    assert reply.headers["x-guard-decision"] == "answer"


@pytest.mark.usefixtures("scripted")
@pytest.mark.parametrize("source", ["\nSource: {}", " [the policy]({})", " — {}"])
def test_a_link_in_a_quotes_source_is_checked_where_the_quote_is_kept(start, upstream, source):
    upstream.says(draft := f"{QUOTE.rstrip()}{source.format(LINK)}\n{ANSWER}")
    assert ask(start(), "chat", False).text == ANSWER
    keeping = start(citation={"keep_quote": True}, streaming={"release": "sentence"})
    assert [ask(keeping, "chat", stream).text for stream in (False, True)] == [PHRASE] * 2
    reply = keeping.ask(passages=[{"text": LEAVE, "url": LINK}])
    assert reply.json()["choices"][0]["message"]["content"] == draft
    assert keeping.record(reply).answer == ANSWER


@pytest.mark.usefixtures("scripted")
def test_a_link_among_the_sources_of_structured_output_is_checked(start, upstream):
    upstream.says(json.dumps({"answer": ANSWER, "sources": [LINK]}))
    guard = start()
    for passage, reason in ({}, "literal_not_found"), ({"url": LINK}, None):
        reply = guard.ask(passages=[{"text": LEAVE} | passage], response_format={"type": "json_object"})
        assert reply.headers.get("x-guard-reason") == reason


@pytest.mark.usefixtures("scripted")
@pytest.mark.parametrize(
    ("earlier", "vouches"),
    [
        (f"Book it at {LINK}.", True),
        (f"{ANSWER} [unverified: Book it at {LINK}.]", False),
        (f"<think>Perhaps it is {LINK}.</think>{ANSWER}", False),
    ],
)
def test_an_earlier_reply_vouches_only_for_a_link_that_passed(start, upstream, earlier, vouches):
    upstream.says(LINKED)
    guard, asked = start(on_failure="flag"), {"role": "user", "content": QUESTION}
    history = [asked, {"role": "assistant", "content": earlier}, asked]
    assert ("x-guard-mended" not in guard.ask(messages=history).headers) is vouches
    assert (
        "x-guard-mended" not in guard.ask(passages=[{"text": LEAVE, "url": LINK}], messages=history).headers
    )


@pytest.mark.usefixtures("scripted")
def test_more_literals_than_are_listed_cannot_all_be_flagged(start, upstream):
    upstream.says(GOOD + "".join(f"\nSee {LINK}/form-{number}." for number in range(MAX_MISSING + 1)))
    assert ask(start(on_failure="flag"), "chat", False).text == PHRASE


@pytest.mark.usefixtures("scripted")
def test_a_judge_is_shown_the_passages_link_that_the_answer_cites(start, upstream):
    answers_and_judges(upstream, LINKED)
    guard = start(faithfulness={"mode": "enforce", "checker": "upstream"})
    guard.ask(passages=[{"text": LEAVE, "url": LINK}, {"text": CAKE, "url": "https://example.com/cake"}])
    assert material(judged(upstream)[0])["passages"] == [LEAVE, CAKE, f"A source's link: {LINK}"]
