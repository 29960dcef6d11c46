"""The questions are model-written."""

import re

from fastapi.testclient import TestClient

from guard.core.decision import Decision, Reason
from guard.core.labels import Label, Source
from guard.core.settings import Settings
from guard.review.admin import create_admin
from guard.runtime.local_models import load_embedder
from guard.store.labels import write_labels
from tests.support.handbook_log import answered, refused
from tests.support.pages import all_listed, counts, words


def cards(reply):
    return [(title, int(n)) for title, n in re.findall(r"<h2><bdi>(.*)</bdi>.*\n.*refused (\d+)", reply.text)]


def test_the_question_refused_most_often_comes_first_and_its_counts_open_its_rows(client, log):
    log(*(refused(asked) for asked in ["Is there a 401k?", "is there a 401k"] * 8))
    log(refused("Where can staff park?"), refused("Where can the staff park?"), refused("Who won the cup?"))
    page = client.get("/topics")
    assert [count for _, count in cards(page)] == [16, 2]
    assert "401k" in cards(page)[0][0] and "Asked once (1) Who won the cup?" in words(page)
    assert {link: len(all_listed(client, link)) for link in counts(page)} == counts(page)


def test_questions_are_grouped_by_their_meaning_and_not_their_words(engine, log):
    leave = ["How many vacation days do I get?", "How much annual leave do I have?"]
    log(*map(refused, [*leave, "Wie viele Urlaubstage habe ich?", "How many printers do I get?"]))
    app = create_admin(Settings(), engine, lambda: True, embedder=load_embedder)
    page = TestClient(app, "http://127.0.0.1").get("/topics")
    assert [count for _, count in cards(page)] == [3]
    assert "by meaning" in words(page) and "Asked once (1) How many printers" in words(page)


def test_failed_drafts_and_answerable_questions_are_no_gap_in_the_documents(client, engine, log):
    slips = (Reason.QUOTE_MISSING, Reason.QUOTE_NOT_FOUND, Reason.UNFAITHFUL)
    log(*(answered(decision=Decision(reason)) for reason in slips))
    first, *_ = log(*(refused("Where can staff park?") for _ in range(3)))
    log(*(refused("Is there a gym?", decision=Decision(Reason.MODEL_ABSTAINED)) for _ in range(2)))
    assert cards(client.get("/topics")) == [("Where can staff park?", 3), ("Is there a gym?", 2)]
    write_labels(engine, [Label(first.id, Source.PERSON, answerable=True)])
    assert cards(client.get("/topics")) == [("Is there a gym?", 2)]
