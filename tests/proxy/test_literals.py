from tests.support.replies import ANSWER, GOOD, LEAVE, PHRASE, QUESTION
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
