import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from fastapi.testclient import TestClient

from guard.core.decision import Decision, Reason
from guard.core.labels import Label, Source
from guard.core.settings import Settings
from guard.review import queries
from guard.review.admin import create_admin
from guard.review.scope import Scope
from guard.store import leases
from guard.store.labels import read_history, read_labels, write_labels
from guard.telemetry.metrics import Metrics
from tests.support.handbook_log import answered, refused
from tests.support.pages import hidden, on_both, words

YES, NO = {"answerable": "yes", "faithful": "yes"}, {"answerable": "yes", "faithful": "no"}


def case(reply):
    return next(iter(re.findall(r'data-draft="([^"]+)"', reply.text)), None)


def standing(engine, id):
    return read_labels(engine, [id])[id].get(Source.PERSON)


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
    scope = Scope(now - 4000, now + 4000)
    assert queries.queue(engine, scope) == ["picked", "judged", "fresh"]
    assert queries.queue(engine, scope, after="picked") == ["judged", "fresh"]


def test_a_gated_case_looks_just_like_an_answered_one(client, engine, log):
    good = answered(id="a", risk=0.97)
    pages = []
    for record in (good, replace(refused(id="a"), turn=good.turn)):
        log(replace(record, time=time.time()))
        write_labels(engine, [Label("a", Source.JUDGE, bool(record.answer), note="Nothing backs it")])
        pages.append(client.get("/queue").text)
        client.delete("/api/decisions/a")
    assert pages[0] == pages[1] and good.turn.question in pages[0]


def test_the_reply_is_shown_once_the_passages_are_judged_and_without_its_marks(client, engine, log):
    log(answered(id="a", risk=0.97))
    second = client.post("/queue/a", data={"answerable": "no", "in_documents": "yes", "note": "Odd."})
    assert "£10 voucher" in second.text and not re.search(r"0\.97|<mark| checked", second.text)
    assert standing(engine, "a") is None
    client.post("/queue/a", data=hidden(second) | {"faithful": "no"})
    label = standing(engine, "a")
    assert (label.answerable, label.in_documents, label.faithful, label.queued) == (False, True, False, True)


def test_the_queue_asks_of_each_request_only_what_means_something(client, engine, log):
    log(refused(id="gated"), answered(id="hello", decision=Decision(Reason.SMALL_TALK)))
    log(answered(id="undrawn", audited=False), answered(id="picked"))
    assert client.post("/queue/undrawn", data=YES).status_code == 422
    client.post("/queue/gated", data={"answerable": "no"})
    client.post("/queue/hello", data={"faithful": "no"})
    client.post("/decisions/picked", data=YES)
    assert [standing(engine, id).queued for id in ("gated", "hello", "picked")] == [True, True, False]


def test_of_an_answer_cut_short_the_queue_shows_what_the_user_got(client, log):
    log(answered(id="a", risk=0.97, delivered="Keep it sealed", decision=Decision(Reason.UNFAITHFUL)))
    text = client.post("/queue/a", data={"answerable": "yes"}).text
    assert "Keep it sealed<" in text and "voucher" not in text


@on_both
def test_people_who_open_the_queue_together_get_a_case_each_and_keep_it(through_proxy, log, monkeypatch):
    log(*(answered(id=id) for id in "abc"))
    people = [through_proxy(name) for name in ("ann", "bo", "cy", "di")]
    with ThreadPoolExecutor(3) as pool:
        cases = list(pool.map(lambda person: case(person.get("/queue")), people[:3]))
    assert sorted(cases) == list("abc")
    assert "Others have the last 3 cases open" in people[3].get("/queue").text
    log(answered(id="newer"))
    assert [case(person.get("/queue")) for person in people] == [*cases, "newer"]
    # Someone who walks away does not keep a case for good.
    monkeypatch.setattr(leases, "SECONDS", -1)
    people[0].get("/queue")
    assert case(through_proxy("ed").get("/queue")) == cases[0]


@on_both
def test_the_second_label_on_a_case_overwrites_nothing_until_its_author_has_seen_the_first(
    through_proxy, engine, log
):
    log(answered(id="a"))
    ann, bo = through_proxy("ann"), through_proxy("bo")
    ann.post("/queue/a", data=YES | {"note": "Fine."})
    clash = bo.post("/queue/a", data=NO | {"note": "The van is invented."})
    assert "labelled this first" in clash.text and "Fine." in clash.text
    assert (standing(engine, "a").faithful, standing(engine, "a").note) == (True, "Fine.")
    bo.post("/decisions/a", data=hidden(clash) | NO)
    assert standing(engine, "a").faithful is False
    assert [(one.author, one.faithful, one.note, one.stands) for one in read_history(engine, "a")] == [
        ("ann", True, "Fine.", True),
        ("bo", False, "The van is invented.", False),
        ("bo", False, None, True),
    ]
    shown = ann.get("/api/decisions/a").json()
    assert (shown["labels"][0]["author"], len(shown["label_history"])) == ("bo", 3)


@on_both
def test_of_two_saves_at_one_instant_one_stands_and_both_are_kept(through_proxy, engine, log):
    log(answered(id="a"))
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda who, form: who.post("/decisions/a", data=form), map(through_proxy, "ab"), (YES, NO)
            )
        )
    first, second = read_history(engine, "a")
    assert (first.stands, second.stands, standing(engine, "a").faithful) == (True, False, first.faithful)


def test_a_person_can_empty_their_own_note(client, engine, log):
    log(answered(id="a"))
    saved = client.post("/decisions/a", data=YES | {"note": "Hm."})
    client.post("/decisions/a", data=hidden(saved) | YES | {"note": ""})
    assert standing(engine, "a").note == ""


def test_a_save_after_the_sign_in_has_ended_is_made_once_signed_in_again(engine, log):
    log(answered(id="a"))
    client = TestClient(create_admin(Settings(admin={"token": "sesame"}), engine, lambda: True))
    asked = client.post("/queue/a?profile=default", data=NO | {"note": 'A "long"\nnote'})
    assert asked.status_code == 401 and standing(engine, "a") is None
    asked = client.post("/sign-in", data=hidden(asked) | {"token": "mistyped"})
    assert "Saved." in words(client.post("/sign-in", data=hidden(asked) | {"token": "sesame", "name": "Ann"}))
    (entry,) = read_history(engine, "a")
    assert (entry.author, entry.faithful, entry.note, entry.queued) == (
        "Ann (token)",
        False,
        'A "long"\nnote',
        True,
    )


def test_with_the_logs_files_removed_a_label_is_refused_held_and_counted(client, log, tmp_path):
    def faults():
        return float(re.search(r'guard_faults_total{kind="log_write"} (\S+)', client.get("/metrics").text)[1])

    Metrics().prime("enforce", "default")
    log(answered(id="a"))
    before = faults()
    for file in tmp_path.iterdir():
        file.unlink()
    reply = client.post("/decisions/a", data=NO)
    assert (reply.status_code, hidden(reply)) == (503, NO) and "was removed" in reply.text
    assert client.post("/api/decisions/a/label", json={"faithful": True}).status_code == 503
    assert faults() == before + 2
    assert not list(tmp_path.iterdir())
