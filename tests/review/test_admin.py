import pytest
from fastapi.testclient import TestClient
from prometheus_client import REGISTRY

from guard.core.findings import Findings, Relevance
from guard.core.record import Record
from guard.core.settings import Admin, Settings
from guard.core.turn import Passage, Turn
from guard.review import decisions
from guard.review.admin import create_admin
from guard.review.sessions import COOKIE, Session, cookie_for
from guard.store.database import connect
from guard.store.records import read_record, write_records

RECORD = Record(
    Settings(gate={"min_score": 1}).policy,
    "enforce",
    "openai",
    turn=Turn("How much leave?", (Passage("Leave is 25 days."),)),
    model="small",
    draft="Quote: Leave is 25 days.\n25 days.",
    answer="25 days.",
    findings=Findings(relevance=Relevance(6.2, "reranker")),
)
PATH = f"/api/decisions/{RECORD.id}"


def admin(engine, **settings):
    return TestClient(create_admin(Settings(admin=settings), engine, lambda: True), "http://127.0.0.1:8081")


def test_a_decision_shows_what_was_asked_measured_and_used(engine):
    write_records(engine, [RECORD])
    shown = admin(engine).get(PATH).json()
    assert (shown["decision"], shown["gate"]["score"], shown["labels"]) == ("answer", 6.2, [])
    assert (shown["question"], shown["draft"], shown["answer"]) == (
        "How much leave?",
        RECORD.draft,
        "25 days.",
    )
    assert shown["passages"][0]["text"] == "Leave is 25 days."
    assert shown["thresholds"]["min_score"] == 1
    assert shown["models"] == {"upstream": "small", "gate": "reranker", "faithfulness": None}


def test_a_decision_still_in_a_workers_buffer_is_waited_for(engine, monkeypatch):
    record = Record(Settings().policy, "enforce", "openai")

    def written_just_too_late(engine, id):
        return read_record(engine, id) or write_records(engine, [record])

    monkeypatch.setattr(decisions, "read_record", written_just_too_late)
    assert admin(engine).get(f"/api/decisions/{record.id}").json()["id"] == record.id


def test_an_unknown_id_is_not_found(engine):
    assert admin(engine).get("/api/decisions/nothing").status_code == 404


@pytest.mark.parametrize(
    ("settings", "headers", "status"),
    [
        ({"token": "sesame"}, {}, 401),
        ({"token": "sesame"}, {"authorization": "Bearer other"}, 401),
        ({"token": "sesame"}, {"authorization": "Bearer sésame".encode()}, 401),
        ({"token": "sesame", "host": "0.0.0.0"}, {"authorization": "Bearer sesame"}, 200),
        ({"host": "0.0.0.0"}, {}, 403),
        ({"host": "0.0.0.0", "token": ""}, {"authorization": "Bearer "}, 403),
        ({}, {"host": "other.example"}, 403),
        ({}, {"host": "localhost:8081"}, 200),
    ],
)
def test_the_token_guards_users_text_but_never_metrics_or_health(engine, settings, headers, status):
    write_records(engine, [RECORD])
    client = admin(engine, **settings)
    for path in (PATH, "/", "/queue", "/search", "/worst", "/topics", f"/decisions/{RECORD.id}"):
        assert client.get(path, headers=headers).status_code == status
    assert client.post(f"{PATH}/label", json={"faithful": True}, headers=headers).status_code == status
    assert client.delete(PATH, headers=headers).status_code == status
    assert {client.get(path).status_code for path in ("/metrics", "/healthz", "/readyz")} == {200}


def test_signing_in_lasts_until_it_expires_or_the_token_changes(engine):
    client = admin(engine, token="sesame")
    assert client.post("/sign-in", data={"token": "other"}).status_code == 401
    assert client.post("/sign-in", data={"token": "sesame", "next": "/worst"}).url.path == "/worst"
    cookie = client.cookies[COOKIE]
    assert "sesame" not in cookie
    for token, value, status in [
        ("sesame", cookie, 200),
        ("changed", cookie, 401),
        ("sesame", f"9{cookie}", 401),
        ("sesame", cookie_for(Admin(token="sesame"), Session("", 1)), 401),
    ]:
        assert (
            admin(engine, token=token).get("/", headers={"cookie": f"{COOKIE}={value}"}).status_code == status
        )


@pytest.mark.parametrize("target", ["//other.example", "/\\other.example", "https://other.example"])
def test_signing_in_never_leads_to_another_site(engine, target):
    form = {"token": "sesame", "next": target}
    reply = admin(engine, token="sesame").post("/sign-in", data=form, follow_redirects=False)
    assert reply.headers["location"] == "/"


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:3000"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_a_page_from_another_site_changes_nothing(client, log, headers):
    log(RECORD)
    replies = [
        client.post(f"{PATH}/label", json={"faithful": True}, headers=headers),
        client.post(f"{PATH}/feedback", json={"helpful": True}, headers=headers),
        client.post(f"/decisions/{RECORD.id}", data={"faithful": "yes"}, headers=headers),
        client.post(f"/queue/{RECORD.id}", data={"faithful": "yes"}, headers=headers),
        client.delete(PATH, headers=headers),
    ]
    assert {reply.status_code for reply in replies} == {403}
    assert not any("<form" in reply.text for reply in replies)
    assert client.get(PATH).json()["labels"] == []


def test_pages_cannot_be_framed_or_load_from_elsewhere(client):
    policy = client.get("/").headers["content-security-policy"]
    assert "frame-ancestors 'none'" in policy and "default-src 'none'" in policy


def test_metrics_hold_the_rates_without_leaking_them_to_other_apps(client, log):
    log(RECORD)
    assert 'guard_labels_needed{mode="enforce"' in client.get("/metrics").text
    assert REGISTRY.get_sample_value("guard_rates_up") is None


def test_a_broken_log_is_named_and_metrics_go_on(tmp_path):
    client = admin(connect(f"sqlite:///{tmp_path}/missing/guard.db"))
    for path in ("/", "/queue", PATH):
        reply = client.get(path)
        assert reply.status_code == 503 and "decision log cannot be used" in reply.text
    assert client.get("/metrics").status_code == 200
