"""Flowise's own RAG templates, behind the `flowise` preset. Run by scripts/test-clients."""

import base64
import json
import struct
from pathlib import Path

import pytest
from sqlalchemy import make_url

from guard.demo.servers import free_ports
from tests.support.clients import INSTALLED, running
from tests.support.replies import ANSWER, LEAVE, PHRASE, QUESTION, chat

pytestmark = pytest.mark.clients
MODULES = INSTALLED / "flowise/node_modules"
INVENTED = "Zanzibar quokkas juggle xylophones."


def backend(draft):
    """The LLM, its embeddings and a Qdrant server with one passage."""

    def reply(seen):
        body, kind = seen.json if seen.body else {}, "application/json"
        if "/chat/" in seen.target:
            searches = bool(body.get("tools")) and body["messages"][-1]["role"] != "tool"
            chunks = chat("" if searches else draft, bool(body.get("stream")), tool=searches)
            chunks = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in chunks]
            chunks = [each.replace(b'"{}"', json.dumps('{"input": "leave"}').encode()) for each in chunks]
            kind = "text/event-stream" if body.get("stream") else kind
        elif "/embeddings" in seen.target:
            packed = base64.b64encode(struct.pack("<2f", 1, 0)).decode()
            chunks = [
                {"data": [{"embedding": packed if body.get("encoding_format") == "base64" else [1, 0]}]}
            ]
        else:
            point = {"id": 1, "score": 1, "payload": {"content": LEAVE, "metadata": {"title": "Leave"}}}
            chunks = [{"result": {"collections": [{"name": "docs"}], "points": [point]}, "version": "1.17.0"}]
        return 200, [("content-type", kind)], chunks

    return reply


def flows(url):
    llm = {"modelName": "m", "basepath": f"{url}/v1", "openAIApiKey": "none", "streaming": True}
    store = {"qdrantServerUrl": url, "qdrantCollection": "docs"}

    def template(name, changes):
        flow = json.loads((MODULES / "flowise/marketplaces" / name).read_text())
        nodes = [node for node in flow["nodes"] if node["id"] in changes]
        for node in nodes:
            inputs = changes[node["id"]]
            node["data"] |= {
                "name": inputs.pop("name", node["data"]["name"]),
                "inputs": node["data"]["inputs"] | inputs,
            }
        edges = [edge for edge in flow["edges"] if {edge["source"], edge["target"]} <= changes.keys()]
        return json.dumps({"nodes": nodes, "edges": edges})

    chain = {
        "openAIEmbeddings_0": dict(llm),
        "faiss_0": {"name": "qdrant", "document": ""} | store,
        "chatMistralAI_0": {"name": "chatOpenAI"} | llm,
        "conversationalRetrievalQAChain_0": {"returnSourceDocuments": True},
    }
    knowledge = {"knowledgeName": "search", "knowledgeDescription": "Leave", "returnSourceDocuments": True}
    knowledge |= {"vectorStore": "qdrant", "vectorStoreConfig": store}
    knowledge |= {"embeddingModel": "openAIEmbeddings", "embeddingModelConfig": llm}
    agent = {
        "agentModelConfig": llm,
        "agentKnowledgeDocumentStores": "",
        "agentKnowledgeVSEmbeddings": [knowledge],
    }
    return {
        "CHATFLOW": template("chatflows/Conversational Retrieval QA Chain.json", chain),
        "AGENTFLOW": template(
            "agentflowsv2/Simple RAG.json", {"startAgentflow_0": {}, "agentAgentflow_0": agent}
        ),
    }


@pytest.fixture(scope="module")
def flowise(_upstream, postgres, tmp_path_factory):
    """Its address, and each flow's id. It uses PostgreSQL, as SQLite's driver would have to be compiled."""
    database, [port] = make_url(postgres.new_database()), free_ports(1)
    environment = {
        "HOST": "127.0.0.1",
        "PORT": str(port),
        "DATABASE_TYPE": "postgres",
        "DATABASE_HOST": database.host,
        "DATABASE_PORT": str(database.port),
        "DATABASE_USER": database.username,
        "DATABASE_NAME": database.database,
        "DISABLE_FLOWISE_TELEMETRY": "true",
        "MODEL_LIST_CONFIG_JSON": str(MODULES / "flowise-components/models.json"),
        "OPENAI_API_KEY": "none",
        "NODE_OPTIONS": f"--require {Path(__file__).with_name('loopback_only.cjs')}",
    }
    command, folder = [MODULES / "flowise/bin/run", "start"], tmp_path_factory.mktemp("flowise")
    with running(command, environment, folder, port, "/api/v1/ping") as http:
        user = {"name": "A", "email": "a@example.com", "credential": "a-long-Password-1"}
        http.headers["x-request-from"] = "internal"
        http.post("/api/v1/account/register", json={"user": user}).raise_for_status()
        http.post(
            "/api/v1/auth/login", json={"email": user["email"], "password": user["credential"]}
        ).raise_for_status()
        made = {
            kind: http.post(
                "/api/v1/chatflows", json={"name": kind, "type": kind, "flowData": data}
            ).raise_for_status()
            for kind, data in flows(_upstream.url).items()
        }
        yield f"http://127.0.0.1:{port}", {kind: reply.json()["id"] for kind, reply in made.items()}


@pytest.mark.parametrize("kind", ["CHATFLOW", "AGENTFLOW"])
@pytest.mark.parametrize("streaming", [False, True])
def test_a_supported_answer_is_delivered_and_nothing_of_an_invention(
    flowise, start, upstream, kind, streaming
):
    url, ids = flowise
    guard = start(upstream={"kind": "app", "url": url}, app={"preset": "flowise"})
    for draft, expected in ((ANSWER, ANSWER), (INVENTED, PHRASE)):
        upstream.script = backend(draft)
        reply = guard.post(
            f"/api/v1/prediction/{ids[kind]}", json={"question": QUESTION, "streaming": streaming}
        )
        if streaming:
            events = [json.loads(line[5:]) for line in reply.text.splitlines() if line.startswith("data:")]
            said = "".join(event["data"] for event in events if event["event"] == "token")
        else:
            said = reply.json().get("text")
        assert (said, "Zanzib" in reply.text, "quokkas" in reply.text) == (expected, False, False), reply.text
