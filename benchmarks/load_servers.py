"""The servers that the load benchmarks compare, each in a process of its own on loopback.

Run as a module, it is one of them: `model PORT DATA_FOLDER`, `bare PORT UPSTREAM` or `serve`.
"""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from huggingface_hub.constants import HF_HOME

from guard.demo.servers import free_ports
from guard.scoring import embedder
from guard.scoring.cache import PAIRS
from guard.text.sentences import sentences
from tests.support.replies import chat
from tests.support.servers import eventually

STREAM_SECONDS = 2
TOKEN_CHARS = 4
# The mock as the model "slow" takes this long over a plain reply.
SLOW_SECONDS = 1
# As the model "long", it streams a long answer at a usual pace.
LONG_WORDS, TOKENS_A_SECOND, FIRST_TOKEN_SECONDS = 150, 50, 0.3
ROOT = Path(__file__).parents[1]
# LiteLLM will not start without one. Every server is sent it.
KEY = f"sk-{secrets.token_hex(32)}"
# What LiteLLM would fetch from the internet, unless it is told to use its own copy.
_FETCHED = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)
_SELF = [sys.executable, "-m", "benchmarks.load_servers"]


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    folder: Path
    admin: str | None


def answers(data_folder: Path) -> list[dict]:
    lines = (data_folder / "handbook_answers.jsonl").read_bytes().splitlines()
    return [row for row in map(json.loads, lines) if row["faithful"]]


@contextmanager
def _running(
    command: list, port: int, ready: str, config: dict | None = None, admin=None, source: Path = ROOT
) -> Iterator[Server]:
    extra = {"PYTHONPATH": str(source.absolute())} | {f"LITELLM_LOCAL_{name}": "True" for name in _FETCHED}
    if source != ROOT:
        # An earlier guard must run on the exports that it makes itself.
        extra |= {"XDG_CACHE_HOME": str(source.absolute() / ".cache"), "HF_HOME": HF_HOME}
    with tempfile.TemporaryDirectory() as name, Path(name, "output").open("w") as output:
        if config:
            Path(name, "config.yaml").write_text(json.dumps(config))
            command = [*command, "--config", "config.yaml"]
        process = subprocess.Popen(
            list(map(str, command)), cwd=name, env=os.environ | extra, stdout=output, stderr=output
        )

        def is_ready() -> bool | None:
            assert process.poll() is None, Path(name, "output").read_text()[-2000:]
            with suppress(httpx.TransportError):
                return http.get(ready).status_code < 500

        try:
            with httpx.Client(trust_env=False) as http:
                eventually(is_ready, 600)
            yield Server(f"http://127.0.0.1:{port}", process.pid, Path(name), admin)
        finally:
            process.terminate()
            process.wait(90)


def own(kind: str, argument: object):
    [port] = free_ports(1)
    return _running([*_SELF, kind, port, argument], port, f"http://127.0.0.1:{port}/")


def litellm(executable: Path, upstream: str):
    [port] = free_ports(1)
    model = {"model": "openai/m", "api_base": f"{upstream}/v1", "api_key": "none"}
    config = {
        "model_list": [{"model_name": "m", "litellm_params": model}],
        "general_settings": {"master_key": KEY},
        "litellm_settings": {"telemetry": False},
    }
    command = [
        executable.absolute(),
        "--host=127.0.0.1",
        f"--port={port}",
        "--num_workers=1",
        "--telemetry=False",
    ]
    return _running(command, port, f"http://127.0.0.1:{port}/health/liveliness", config)


def guard(upstream: str, source: Path = ROOT, **sections: dict):
    """`source` is the checkout to run."""
    port, admin_port = free_ports(2)
    config = {
        "upstream": {"url": upstream},
        "server": {"port": port},
        "admin": {"port": admin_port},
    } | sections
    admin = f"http://127.0.0.1:{admin_port}"
    return _running([*_SELF, "serve"], port, f"{admin}/readyz", config, admin, source)


def _long_answer(row: dict) -> tuple[str, str]:
    """Its quote lines and its text: the row's answer, and then sentences of its passages."""
    found = (text[start:end] for text in row["contexts"] for start, end in sentences(text))
    plain = [
        each for each in found if each[0].isalpha() and each.endswith(".") and set(each).isdisjoint('"\n[')
    ]
    said = [row["answer"]]
    for sentence in plain:
        if sum(len(each.split()) for each in said) < LONG_WORDS - 10:
            said.append(sentence)
    return "".join(f'Quote: "{quote}"\n' for quote in (row["quote"], *plain[:1])), " ".join(said)


def _serve_model(port: int, data_folder: str) -> None:
    """It replies at once, or streams a token at a time for two seconds."""
    from aiohttp import web

    rows, last_token = answers(Path(data_folder)), 0.0
    said = [f'Quote: "{row["quote"]}"\n{row["answer"]}' for row in rows]
    plain = [json.dumps(chat(text, False)[0]).encode() for text in said]
    streamed = [chat(text, True, size=TOKEN_CHARS) for text in said]

    async def complete(request: web.Request) -> web.StreamResponse:
        nonlocal last_token
        body, began = await request.json(), time.monotonic()
        at = int(body["messages"][-1]["content"].rpartition("-")[2][:-1]) % len(said)
        if not body.get("stream"):
            if body["model"] == "slow":
                await asyncio.sleep(SLOW_SECONDS)
            return web.Response(body=plain[at], content_type="application/json")
        chunks, gap = streamed[at], STREAM_SECONDS / len(streamed[at])
        if body["model"] == "long":
            quotes, text = _long_answer(rows[at])
            # A model writes quotes only if it is asked to.
            chunks = chat(
                quotes * ("Quote:" in body["messages"][0]["content"]) + text, True, size=TOKEN_CHARS
            )
            began, gap = began + FIRST_TOKEN_SECONDS, 1 / TOKENS_A_SECOND
        reply = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await reply.prepare(request)
        for sent, chunk in enumerate(chunks, 1):
            await asyncio.sleep(began + gap * sent - time.monotonic())
            await reply.write(chunk)
        last_token = time.monotonic()
        return reply

    async def models(request: web.Request) -> web.Response:
        return web.json_response({"data": [], "last_token": last_token})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    app.router.add_get("/v1/models", models)
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, backlog=2048)


def _serve_bare(port: int, upstream: str) -> None:
    """The least that a proxy on the guard's own libraries can do."""
    import uvicorn
    from fastapi import FastAPI, Request
    from fastapi.responses import StreamingResponse
    from httpx_aiohttp import AiohttpTransport
    from starlette.background import BackgroundTask

    app = FastAPI()
    client = httpx.AsyncClient(transport=AiohttpTransport(limits=httpx.Limits(max_connections=0)), timeout=60)

    @app.post("/v1/chat/completions")
    async def forward(request: Request) -> StreamingResponse:
        headers = {"content-type": "application/json"}
        ask = client.build_request(
            "POST", upstream + request.url.path, content=await request.body(), headers=headers
        )
        reply = await client.send(ask, stream=True)
        kind = reply.headers["content-type"]
        return StreamingResponse(
            reply.aiter_raw(), reply.status_code, None, kind, BackgroundTask(reply.aclose)
        )

    uvicorn.run(app, host="127.0.0.1", port=port, access_log=False, timeout_keep_alive=75)


# A worker imports this module under the second name. The rows repeat, so no score may be remembered.
if __name__ in ("__main__", "__mp_main__"):
    _held = ExitStack()
    _held.enter_context(PAIRS.off())
    # Enough for one request to read a sentence twice, and too little to last a round of the rows.
    embedder._REMEMBERED = 32

if __name__ == "__main__":
    if sys.argv[1] == "serve":
        from guard.cli.main import main

        main()
    else:
        {"model": _serve_model, "bare": _serve_bare}[sys.argv[1]](int(sys.argv[2]), sys.argv[3])
