"""A model, a reranker and a judge that misbehave as each question tells them to."""

import asyncio
import json
import re
import socket
import struct

from aiohttp import web

from tests.support.replies import ANSWER, QUOTE, chat

# It stands only in text that no check has passed, so no client may ever see it.
MARKER = "zebra"
MARKED = f"Each {MARKER} gets 25 days of paid leave."

CHECK_SECONDS = 3

# Each case: how often it is drawn, what the model says, and the reason that must be logged.
CASES = {
    "good": (40, f"{QUOTE}{ANSWER} Unused leave expires on 31 March.", None),
    "offtopic": (4, QUOTE + MARKED, "low_relevance"),
    "noquote": (4, MARKED, "quote_missing"),
    "falsequote": (4, f'Quote: "Every {MARKER} may stay at home all summer."\n{MARKED}', "quote_not_found"),
    "unfaithful": (6, f"{QUOTE}{ANSWER} {MARKED} {ANSWER}", "unfaithful"),
    "refuse": (3, MARKED, "upstream_error"),
    "reset": (3, MARKED, "upstream_error"),
    "hang": (2, MARKED, "upstream_error"),
    "status": (2, MARKED, "upstream_error"),
    "garble": (2, MARKED, "upstream_error"),
    "cut": (3, f"{QUOTE}{ANSWER} {MARKED} {ANSWER}", "upstream_error"),
    "stall": (2, f"{QUOTE}{ANSWER} {MARKED} {ANSWER}", "upstream_error"),
    "scorerslow": (2, QUOTE + MARKED, "check_failed"),
    "scorernonsense": (3, QUOTE + MARKED, "check_failed"),
    "judgeslow": (2, QUOTE + MARKED, "check_failed"),
    "judgenonsense": (3, QUOTE + MARKED, "check_failed"),
    "leave": (4, f"{QUOTE}{ANSWER} {MARKED} {ANSWER}", "client_left"),
    "leaveearly": (1, MARKED, "client_left"),
}

_NONSENSE = (b"<html>Bad gateway</html>", b"{}", b"null", b'{"results": [{"index": 99, "score": NaN}]}', b"")
_VERDICTS = ("Yes, all fine.", '{"unsupported": null}', '{"supported": true}', "true")


def faulty() -> web.Application:
    app = web.Application(middlewares=[_hung_up_on])
    app.router.add_post("/v1/chat/completions", _model)
    app.router.add_post("/rerank", _rerank)
    app.router.add_post("/judge/chat/completions", _judge)
    return app


@web.middleware
async def _hung_up_on(request: web.Request, handler) -> web.StreamResponse:
    """The guard hangs up when its own client leaves, which deserves no traceback."""
    try:
        return await handler(request)
    except ConnectionResetError:
        return web.Response()


async def _read(request: web.Request) -> tuple[dict, int, str]:
    body = await request.text()
    number, case = re.findall(r"ticket (\d+) ([a-z]+)", body)[0]
    return json.loads(body), int(number), case


def _reset(request: web.Request) -> web.Response:
    if transport := request.transport:
        linger = struct.pack("ii", 1, 0)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        transport.abort()
    return web.Response()


async def _model(request: web.Request) -> web.StreamResponse:
    body, number, case = await _read(request)
    if case == "reset":
        return _reset(request)
    if case == "hang":
        await asyncio.Future()
    if case == "status":
        return web.json_response({"error": {"message": "Busy."}}, status=503)
    if case == "garble":
        return web.Response(text=f"<html>{MARKED}</html>", content_type="text/html")
    chunks = chat(CASES[case][1], body["stream"], size=12)
    if not body["stream"]:
        whole = json.dumps(chunks[0]).encode()
        chunks = [whole[at : at + 20] for at in range(0, len(whole), 20)]
    reply = web.StreamResponse(
        headers={"content-type": "text/event-stream" if body["stream"] else "application/json"}
    )
    await reply.prepare(request)
    broken = case in ("cut", "stall", "leave")
    for chunk in chunks[:-3] if broken else chunks:
        await reply.write(chunk)
        await asyncio.sleep(0.005)
    if case in ("stall", "leave"):
        await asyncio.Future()
    # Half of the cut replies end as if all were well.
    return _reset(request) if broken and number % 2 else reply


async def _rerank(request: web.Request) -> web.Response:
    body, number, case = await _read(request)
    if case == "scorerslow":
        await asyncio.Future()
    if case == "scorernonsense":
        return web.Response(body=_NONSENSE[number % len(_NONSENSE)], content_type="application/json")
    score = 0.01 if case == "offtopic" else 0.9
    return web.json_response(
        {"results": [{"index": at, "score": score} for at in range(len(body["documents"]))]}
    )


async def _judge(request: web.Request) -> web.Response:
    body, number, case = await _read(request)
    if case == "judgeslow":
        await asyncio.Future()
    answer = json.loads(body["messages"][-1]["content"])["answer"]
    verdict = {"unsupported": [MARKER] * (MARKER in answer)}
    said = _VERDICTS[number % len(_VERDICTS)] if case == "judgenonsense" else json.dumps(verdict)
    return web.json_response(chat(said, False)[0])
