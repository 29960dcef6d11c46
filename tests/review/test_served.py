"""From a request to the pages, through a running guard."""

import pytest
from fastapi.testclient import TestClient

from guard.review.admin import create_admin
from guard.store.records import read_record
from tests.support.pages import words
from tests.support.process import serving
from tests.support.replies import GOOD, LEAVE
from tests.support.servers import eventually

LONG = "u" * 300


def pages(guard):
    return TestClient(create_admin(guard.settings, guard.engine, lambda: True), "http://127.0.0.1")


@pytest.mark.parametrize(
    ("sent", "user"),
    [
        ({"user": 4711}, "4711"),
        ({"user": f"{LONG}1"}, f"{LONG}1"),
        ({"user": "ann", "safety_identifier": "9f2c"}, "ann"),
        ({"user": "ann", "safety_identifier": "9f2c"}, "9f2c"),
        ({"user": "ann@example.com"}, "ann@example.com"),
    ],
    ids=["a number", "long", "beside another", "the other", "an address"],
)
def test_a_user_is_deleted_by_any_id_that_the_request_gave(start, upstream, sent, user):
    upstream.says(GOOD)
    guard = start(store={"mask": True}, faithfulness={"mode": "off"})
    own, other = (guard.record(guard.ask(**fields)) for fields in (sent, {"user": f"{LONG}2"}))
    assert pages(guard).delete(f"/api/users/{user}").json() == {"deleted": 1}
    assert read_record(guard.engine, own.id) is None
    assert read_record(guard.engine, other.id)


def test_the_checks_read_the_text_whole_and_the_log_gets_it_masked(start, upstream):
    upstream.says(GOOD)
    guard = start(store={"mask": True}, faithfulness={"mode": "off"})
    record = guard.record(guard.ask(passages=[f"{LEAVE} Write to hr.desk@example.com."]))
    assert record.turn.passages[0].text == f"{LEAVE} Write to [email 1··········]."
    assert record.findings.citation.found


def test_an_upstreams_error_shows_its_status(start, upstream):
    upstream.sends(b'{"error": {"message": "Slow down"}}', status=429)
    guard = start()
    page = pages(guard).get(f"/decisions/{guard.record(guard.ask()).id}")
    assert "The user got an error, because the upstream replied with status 429." in words(page)


def test_a_reply_to_small_talk_is_in_the_queue(start, upstream):
    upstream.says("You're welcome!")
    guard = start(audit={"rate": 1})
    assert guard.record(guard.ask("thanks!")).decision.reason == "small_talk"
    assert "You're welcome!" in words(pages(guard).get("/queue"))


def test_a_token_that_is_added_or_changed_in_the_file_holds_at_once(upstream, tmp_path):
    off = {"gate": {"enabled": False}, "faithfulness": {"mode": "off"}}
    with serving(tmp_path, upstream={"url": upstream.url}, **off) as guard:
        original = guard.config.read_text()

        def let_in():
            tokens = ("none", "first", "second")
            replies = (guard.http.get(guard.admin, headers={"authorization": f"Bearer {t}"}) for t in tokens)
            return [token for token, reply in zip(tokens, replies, strict=True) if reply.is_success]

        assert let_in() == ["none", "first", "second"]
        for token in ("first", "second"):
            guard.config.write_text(original.replace("admin:\n", f"admin:\n  token: {token}\n"))
            eventually(lambda token=token: let_in() == [token])
