"""The servers that benchmarks/load.py compares, each in a process of its own on loopback.

Run as a module, it is one of them: `model PORT DATA_FOLDER`, `bare PORT UPSTREAM` or `serve`.
"""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from guard.demo.servers import free_ports
from guard.scoring.cache import PAIRS
from tests.support.replies import chat
from tests.support.servers import eventually

STREAM_SECONDS = 2
TOKEN_CHARS = 4
# LiteLLM will not start without one. Every server is sent it.
KEY = f"sk-{secrets.token_hex(32)}"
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
    command: list, port: int, ready: str, config: dict | None = None, admin=None
) -> Iterator[Server]:
    # With the second, LiteLLM fetches no price list.
    extra = {"PYTHONPATH": str(Path(__file__).parents[1]), "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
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


def guard(upstream: str, **sections: dict):
    port, admin_port = free_ports(2)
    config = {
        "upstream": {"url": upstream},
        "server": {"port": port},
        "admin": {"port": admin_port},
    } | sections
    admin = f"http://127.0.0.1:{admin_port}"
    return _running([*_SELF, "serve"], port, f"{admin}/readyz", config, admin)


def _serve_model(port: int, data_folder: str) -> None:
    """It replies at once, or streams a token at a time for two seconds."""
    from aiohttp import web

    said = [f'Quote: "{row["quote"]}"\n{row["answer"]}' for row in answers(Path(data_folder))]
    plain = [json.dumps(chat(text, False)[0]).encode() for text in said]
    streamed = [chat(text, True, size=TOKEN_CHARS) for text in said]

    async def complete(request: web.Request) -> web.StreamResponse:
        body, clock = await request.json(), asyncio.get_running_loop().time
        at, began = int(body["messages"][-1]["content"].rpartition("-")[2][:-1]) % len(said), clock()
        if not body.get("stream"):
            return web.Response(body=plain[at], content_type="application/json")
        reply = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await reply.prepare(request)
        for sent, chunk in enumerate(streamed[at], 1):
            await asyncio.sleep(began + STREAM_SECONDS * sent / len(streamed[at]) - clock())
            await reply.write(chunk)
        return reply

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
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

if __name__ == "__main__":
    if sys.argv[1] == "serve":
        from guard.cli.main import main

        main()
    else:
        {"model": _serve_model, "bare": _serve_bare}[sys.argv[1]](int(sys.argv[2]), sys.argv[3])
