import pytest
from fastapi.testclient import TestClient

from guard.core.findings import Findings, Relevance
from guard.core.record import Record
from guard.core.settings import Settings
from guard.core.turn import Passage, Turn
from guard.review import decisions
from guard.review.admin import create_admin
from guard.store.database import connect, migrate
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


@pytest.fixture
def engine(tmp_path):
    migrate(url := f"sqlite:///{tmp_path}/guard.db")
    return connect(url)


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
    assert client.get(PATH, headers=headers).status_code == status
    assert {client.get(path).status_code for path in ("/metrics", "/healthz", "/readyz")} == {200}
