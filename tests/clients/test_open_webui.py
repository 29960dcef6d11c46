"""Open WebUI on its defaults, asked as its own page asks. Run by scripts/test-clients."""

import json
import uuid
from datetime import datetime

import pytest

from guard.demo.servers import free_ports
from tests.support.clients import INSTALLED, running
from tests.support.process import serving
from tests.support.replies import ANSWER, GOOD, LEAVE, PHRASE, QUESTION, chat
from tests.support.servers import eventually

pytestmark = pytest.mark.clients
EXPIRY = "Unused leave expires on 31 March."
FOLLOW_UP, SUMMARY, OFF_TOPIC = (
    "And when does it expire?",
    "summarize this document",
    "Who won the 2018 World Cup?",
)
INVENTION, UNSEARCHED = "How much paid leave do interns get?", "How much paid leave do managers get?"
CLOCK = "What day is it today?"
DRAFTS = {
    QUESTION: GOOD,
    FOLLOW_UP: f'Quote: "{EXPIRY}"\n{EXPIRY}',
    SUMMARY: f'Quote: "{LEAVE}"\n{LEAVE}',
    OFF_TOPIC: "France won the 2018 World Cup.",
    INVENTION: 'Quote: "Interns get 40 days of paid leave."\nInterns get 40 days of paid leave.',
    UNSEARCHED: "Managers get 60 days of paid leave.",
}
OFF = "VERSION_UPDATE_CHECK OLLAMA_API COMMUNITY_SHARING WEB_SEARCH OTEL PIP_INSTALL_FRONTMATTER_REQUIREMENTS"


def model(seen):
    """It searches its knowledge for every question but one, and then gives that question's draft."""
    if seen.method == "GET":
        return 200, [("content-type", "application/json")], [{"data": [{"id": "m"}]}]
    body, stream = seen.json, bool(seen.json.get("stream"))
    last = body["messages"][-1]
    asked = next(each["content"] for each in reversed(body["messages"]) if each["role"] == "user")
    question = next((each for each in (*DRAFTS, CLOCK) if asked.rstrip().endswith(each)), None)
    tool = "get_current_timestamp" if question == CLOCK else None
    if question in DRAFTS and question != UNSEARCHED and b"<attached_knowledge>" in seen.body:
        tool = "query_knowledge_files"
    if question is None:
        chunks = chat(json.dumps({"title": "Leave", "queries": ["paid leave"], "tags": ["HR"]}), stream)
    elif tool and last["role"] != "tool":
        arguments = json.dumps(json.dumps({} if question == CLOCK else {"query": question}))
        chunks = [
            each.replace(b'"search"', f'"{tool}"'.encode()).replace(b'"{}"', arguments.encode())
            for each in chat("", True, tool=True)
        ]
    elif question == CLOCK:
        now = datetime.fromisoformat(json.loads(last["content"])["current_iso"])
        chunks = chat(f"Today is {now:%A, %B} {now.day}, {now.year}.", stream)
    else:
        chunks = chat(DRAFTS[question], stream)
    return 200, [("content-type", "text/event-stream" if stream else "application/json")], chunks


class Page:
    def __init__(self, http):
        self.http = http
        account = {"name": "A", "email": "a@example.com", "password": "a-long-Password-1"}
        http.headers["authorization"] = f"Bearer {self.post('/api/v1/auths/signup', account)['token']}"
        uploaded = http.post(
            "/api/v1/files/?process_in_background=false", files={"file": ("leave.txt", LEAVE)}
        )
        id = uploaded.raise_for_status().json()["id"]
        self.file = {"type": "file", "id": id, "url": id, "name": "leave.txt"}
        knowledge = self.post("/api/v1/knowledge/create", {"name": "HR", "description": "Leave"})
        self.post(f"/api/v1/knowledge/{knowledge['id']}/file/add", {"file_id": id})
        self.knowledge = {"type": "collection", "id": knowledge["id"], "name": "HR"}

    def post(self, path, body):
        reply = self.http.post(path, json=body)
        assert reply.is_success, reply.text
        return reply.json()

    def new_model(self, system, knowledge):
        id = uuid.uuid4().hex
        meta, params = {"knowledge": [self.knowledge] * knowledge}, {"system": system} if system else {}
        self.post(
            "/api/v1/models/create",
            {"id": id, "name": id, "base_model_id": "m", "meta": meta, "params": params},
        )
        self.http.get("/api/models?refresh=true").raise_for_status()
        return id

    def chat(self, id):
        return self.http.get(f"/api/v1/chats/{id}").json()

    def ask(self, model, question, files, after=(None, None)):
        """The answer, and the ids of its chat and its message."""
        (chat, parent), id = after, str(uuid.uuid4())
        said = {
            "id": str(uuid.uuid4()),
            "parentId": parent,
            "role": "user",
            "content": question,
            "files": files,
        }
        request = {
            "model": model,
            "stream": True,
            "messages": [{"role": "user", "content": question}],
            "files": files,
        }
        request |= {"session_id": "s", "id": id, "chat_id": chat, "parent_id": parent, "user_message": said}
        chat = self.post(
            "/api/chat/completions", request | {"background_tasks": {"title_generation": not chat}}
        )["chat_id"]

        def finished():
            message = self.chat(chat)["chat"]["history"]["messages"].get(id, {})
            return (message.get("done") or message.get("error")) and message

        message = eventually(finished, 300, every=0.3)
        assert not message.get("error"), message
        parts = [
            part
            for item in message.get("output", [])
            if item["type"] == "message"
            for part in item["content"]
        ]
        return "".join(part["text"] for part in parts).strip() or message["content"], (chat, id)


@pytest.fixture(scope="module")
def page(_upstream, tmp_path_factory):
    _upstream.script, [port] = model, free_ports(1)
    with serving(tmp_path_factory.mktemp("guard"), upstream={"url": _upstream.url}) as guard:
        folder = tmp_path_factory.mktemp("open-webui")
        environment = {f"ENABLE_{name}": "false" for name in OFF.split()} | {
            "DATA_DIR": str(folder),
            "HF_HOME": str(INSTALLED / "models"),
            "OFFLINE_MODE": "true",
            "HF_HUB_OFFLINE": "1",
            "ANONYMIZED_TELEMETRY": "false",
            "DO_NOT_TRACK": "true",
            "SCARF_NO_ANALYTICS": "true",
            "OPENAI_API_BASE_URL": f"{guard.url}/v1",
            "OPENAI_API_KEY": "none",
        }
        command = [
            INSTALLED / "open-webui/bin/open-webui",
            "serve",
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
        ]
        with running(command, environment, folder, port, "/health") as http:
            yield Page(http)


each_system = pytest.mark.parametrize("system", [None, "Answer only from the provided context"])


@each_system
@pytest.mark.parametrize("attached_to", ["model", "chat"])
def test_it_answers_from_its_documents_and_nothing_else(page, system, attached_to):
    bot, files = page.new_model(system, attached_to == "model"), [page.file] * (attached_to == "chat")
    answer, ids = page.ask(bot, QUESTION, files)
    said = [answer, page.ask(bot, FOLLOW_UP, files, ids)[0]]
    said += [page.ask(bot, each, files)[0] for each in (SUMMARY, OFF_TOPIC, INVENTION, UNSEARCHED)]
    assert said == [ANSWER, EXPIRY, LEAVE, PHRASE, PHRASE, PHRASE]
    eventually(lambda: page.chat(ids[0])["title"] == "Leave", every=0.3)


@each_system
@pytest.mark.parametrize("attached_to", ["model", "chat", "nothing"])
def test_its_clock_tool_is_believed(page, system, attached_to):
    bot, files = page.new_model(system, attached_to == "model"), [page.file] * (attached_to == "chat")
    assert page.ask(bot, CLOCK, files)[0].startswith("Today is")
