import time
from urllib.parse import quote

import pytest

from guard.core.decision import Decision, Reason
from guard.core.labels import Label, Source
from guard.review import search
from guard.store.labels import write_labels
from tests.support.handbook_log import answered, refused
from tests.support.pages import all_listed, listed, on_both

ID = "019b5a7c3d2e4f60718293a4b5c6d7e8"


@pytest.mark.parametrize(
    "pasted",
    [
        f" {ID} ",
        f"X-Guard-Id: {ID.upper()}",
        f"< content-type: application/json < x-guard-id: {ID} < x-guard-decision: answer",
        f'{{"id": "{ID}"}}',
        f"http://127.0.0.1:8081/decisions/{ID}",
    ],
)
def test_whatever_holds_a_whole_id_opens_its_decision(client, log, pasted):
    log(answered(id=ID))
    assert client.get(f"/search?q={quote(pasted)}").url.path == f"/decisions/{ID}"


@on_both
def test_search_finds_by_words_phrase_id_user_note_and_label(client, engine, log):
    log(
        answered("Is the ÉCLAIR 100% vegan?", id="a", user="u/7"),
        refused(id="b", time=86400),
        answered(id=ID),
    )
    log(answered("Is it vegan, the\néclair?", id="c", user_alias="u/7", time=7))
    given = [
        Label("b", Source.PERSON, note="Ask Facilities about the lot."),
        Label("a", Source.FEEDBACK, helpful=False),
        Label("c", Source.FEEDBACK, helpful=True),
        Label("c", Source.JUDGE, faithful=False),
        Label("a", Source.JUDGE, faithful=False),
        Label("a", Source.PERSON, faithful=True),
        Label(ID, Source.PERSON, faithful=False),
    ]
    write_labels(engine, given)
    for query, ids in [
        ("q=vegan+éclair", ["a", "c"]),
        ('q="vegan, the éclair"', ["c"]),
        ("q=“100%25 vegan” sealed", ["a"]),
        ('q="éclair vegan"', []),
        ("q=%25", ["a"]),
        ("q=%00", []),
        (f"q={ID[:8]}", [ID]),
        (f"q=x-guard-id: {ID[14:24].upper()}", [ID]),
        ("q=u/7", ["a", "c"]),
        ("q=u/7&label=thumbs_up", ["c"]),
        ("q=facilities", ["b"]),
        ("label=thumbs_down", ["a"]),
        ("label=unfaithful", [ID, "c"]),
        ("reason=low_relevance", ["b"]),
        ("reason=answer&until=1970-01-02", ["c"]),
        ("q=vegan&reason=abstain", []),
    ]:
        assert listed(client.get(f"/search?{query}")) == ids, query


@pytest.mark.parametrize(
    ("query", "step"), [("", 1), ("?q=rare", 9), ("?q=ann", 2), ("?label=thumbs_down", 1)]
)
def test_paging_reaches_every_match_once_even_within_one_instant(
    client, engine, log, monkeypatch, query, step
):
    monkeypatch.setattr(search, "SCAN", 30)
    records = [
        refused(
            "usual" if at % 9 else "rare", id=f"{at:03}", time=at // 20 * 7200, user=("ann", "bo")[at % 2]
        )
        for at in range(70)
    ]
    log(*records)
    write_labels(engine, [Label(one.id, Source.FEEDBACK, helpful=False) for one in records])
    assert all_listed(client, f"/search{query}") == [f"{at:03}" for at in range(0, 70, step)][::-1]


@pytest.mark.parametrize("sortable", [0, 100])
def test_the_worst_answers_in_the_window_come_first(client, log, monkeypatch, sortable):
    monkeypatch.setattr("guard.review.queries._SORTABLE", sortable)
    log(*(answered(id=str(at), risk=at / 40) for at in range(30)), answered(risk=1, time=5), refused())
    log(answered(id="sales", risk=0.001, profile="sales", time=time.time() - 9000))
    assert all_listed(client, "/worst?profile=default") == [str(at) for at in range(30)][::-1]
    assert all_listed(client, "/worst?profile=sales") == ["sales"]


@pytest.mark.parametrize(("mode", "withheld"), [("enforce", True), ("shadow", False)])
def test_a_list_says_which_drafts_were_withheld(client, log, mode, withheld):
    log(answered(), answered(risk=0.97, mode=mode, decision=Decision(Reason.UNFAITHFUL)))
    for path in ("/search", "/worst?of=abstain"):
        assert client.get(path).text.count(">withheld<") == withheld
