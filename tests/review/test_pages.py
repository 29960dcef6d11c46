import html
import re
import time

import pytest

from guard.core.findings import Citation, Findings, Span
from guard.core.labels import Label, Source
from guard.core.turn import Passage, Turn
from guard.review import queries
from guard.review.marks import marked
from guard.review.topics import group
from guard.store.labels import read_labels, write_labels
from tests.support.handbook_log import answered, refused

PAGES = ["/", "/queue", "/search", "/search?q=cake&reason=&until=", "/worst", "/topics"]


def listed(reply):
    return re.findall(r'href="/decisions/([^"]+)" data-row', reply.text)


def older(reply):
    link = re.search(r'rel="next" href="([^"]+)"', reply.text)
    return link and html.unescape(link[1])


def test_an_empty_log_and_one_without_text_still_render(client, log):
    assert {client.get(path).status_code for path in PAGES} == {200}
    record, _ = log(answered(risk=0.95), refused(), text=False)
    assert {client.get(path).status_code for path in PAGES} == {200}
    assert "holds no text" in client.get(f"/decisions/{record.id}").text
    assert "Nothing is waiting" in client.get("/queue").text


def test_the_queue_holds_the_windows_audit_until_it_is_labelled_there(engine, log):
    now = time.time()
    log(*(answered(id=id, time=now - age) for age, id in enumerate(["queued", "picked", "judged", "fresh"])))
    log(answered(id="undrawn", audited=False), answered(id="old", time=now - 9000))
    given = [
        ("queued", Source.PERSON, True),
        ("picked", Source.PERSON, False),
        ("judged", Source.JUDGE, False),
    ]
    write_labels(engine, [Label(id, source, True, queued=queued) for id, source, queued in given])
    assert queries.queue(engine, now - 100) == ["picked", "judged", "fresh"]
    assert queries.queue(engine, now - 100, after="picked") == ["judged", "fresh"]


def test_the_queue_shows_nobodys_verdict(client, engine, log):
    log(answered(id="a", risk=0.97))
    write_labels(engine, [Label("a", Source.JUDGE, False, note="Nothing backs it")])
    text = client.get("/queue").text
    assert "£10 voucher" in text
    assert not re.search(r'0\.97|class="unsupported"| checked|Nothing backs it', text)


def test_only_a_whole_label_from_the_queue_is_marked_as_queued(client, engine, log):
    log(answered(id="a"), answered(id="b"), answered(id="c", audited=False), refused(id="d"))
    whole, half = {"answerable": "yes", "faithful": "no"}, {"answerable": "no"}
    assert client.post("/queue/a", data=half).status_code == 422
    assert client.post("/queue/c", data=whole).status_code == 422
    for path, form in [("/queue/a", whole), ("/decisions/b", whole), ("/queue/d", half)]:
        assert client.post(path, data=form).status_code == 200
    labels = read_labels(engine, list("abcd"))
    assert {id: own[Source.PERSON].queued for id, own in labels.items() if own} == {
        "a": True,
        "b": False,
        "d": True,
    }


def test_search_finds_by_id_reason_day_and_words(client, log):
    log(answered("Is the ÉCLAIR 100% vegan?", id="a"), refused(id="b", time=86400))
    assert client.get("/search?q=+b+").url.path == "/decisions/b"
    for query, ids in [
        ("q=vegan+éclair", ["a"]),
        ("q=%25", ["a"]),
        ("q=sealed", ["a"]),
        ("q=%00", []),
        ("reason=low_relevance", ["b"]),
        ("reason=answer", ["a"]),
        ("until=1970-01-02", ["b"]),
        ("q=vegan&reason=abstain", []),
    ]:
        assert listed(client.get(f"/search?{query}")) == ids


@pytest.mark.parametrize(("query", "step"), [("", 1), ("?q=rare", 9)])
def test_paging_reaches_every_match_once_even_within_one_instant(client, log, monkeypatch, query, step):
    monkeypatch.setattr(queries, "SCAN", 30)
    log(*(refused("usual" if at % 9 else "rare", id=f"{at:03}", time=5) for at in range(70)))
    path, seen = f"/search{query}", []
    while path:
        reply = client.get(path)
        seen, path = seen + listed(reply), older(reply)
    assert seen == [f"{at:03}" for at in range(0, 70, step)][::-1]


def test_the_worst_answers_in_the_window_come_first(client, log):
    log(*(answered(id=str(at), risk=at / 40) for at in range(30)), answered(risk=1, time=5), refused())
    first = client.get("/worst")
    assert listed(first) + listed(client.get(older(first))) == [str(at) for at in range(30)][::-1]


def test_a_quote_from_the_prompt_is_marked_there(client, log):
    turn = Turn("Open?", (Passage("Nothing."),), facts=("🍰 We open at nine.",))
    log(answered(id="a", turn=turn, findings=Findings(citation=Citation(("x", "y"), (Span(1, 2, 9), None)))))
    assert re.findall(r"<mark[^>]*>([^<]*)", client.get("/decisions/a").text) == ["We open"]


def test_overlapping_marks_repeat_no_text():
    assert marked("abcdef", [(2, 5), (1, 3), (2, 3)]) == [
        ("a", False),
        ("bc", True),
        ("de", True),
        ("f", False),
    ]


def test_questions_are_grouped_under_their_shared_words():
    parking = ["Where is staff parking?", "Is parking free?", "Can I get a parking permit?"]
    topics = group([*parking, "Is there a pension?", "How do I join the pension?", "Who won the cup?", "???"])
    assert [(topic.name, topic.members) for topic in topics] == [("parking", [0, 1, 2]), ("pension", [3, 4])]
    assert group(["???", "the"]) == group([]) == []
