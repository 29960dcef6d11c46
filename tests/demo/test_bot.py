import pytest
from fastapi.testclient import TestClient

from guard.demo.bot import create_app, retrieve
from guard.demo.chat import Chat, Reply
from guard.demo.documents import HANDBOOK, read_folder
from guard.demo.retrieval import Index

HOLIDAY = [
    {"role": "user", "content": "How much holiday do I get?"},
    {"role": "assistant", "content": "28 days."},
]


@pytest.fixture(scope="module")
def search():
    return Index(read_folder(HANDBOOK)).search


class Parrot:
    def ask(self, question, passages, history):
        return Reply(f"{len(history)} {passages[0]}", {"x-guard-decision": "answer"})


def test_the_app_replies_with_its_sources_and_the_guards_headers(search):
    app = TestClient(create_app(search, Parrot(), top_k=2))
    reply = app.post("/chat", json={"question": "A customer brought a cake back. What now?"})
    first, _ = reply.json()["sources"]
    assert "keep it sealed" in first["text"]
    assert reply.json()["answer"] == f"0 {first['text']}"
    assert reply.headers["x-guard-decision"] == "answer"
    assert app.post("/chat", json={"question": "When?", "history": HOLIDAY}).json()["answer"].startswith("2 ")
    assert app.post("/chat", json={"question": " "}).status_code == 422


@pytest.mark.parametrize(
    ("question", "heading"), [("Who do I ask?", "Holiday"), ("What do I wear?", "Uniform")]
)
def test_a_follow_up_and_a_new_subject_both_find_their_passage(search, question, heading):
    assert heading in [chunk.heading for chunk in retrieve(search, question, HOLIDAY)]


def test_a_dead_llm_is_an_error_and_not_an_answer(search, dead_port):
    app = TestClient(create_app(search, Chat(f"http://127.0.0.1:{dead_port}/v1", "any")))
    reply = app.post("/chat", json={"question": "When are wages paid?"})
    assert (reply.status_code, list(reply.json())) == (502, ["error"])
