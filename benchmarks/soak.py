"""Steady traffic through `guard serve` on PostgreSQL, with faults throughout. Exits 1 if a promise is broken.

Usage, from the project's root: python -m benchmarks.soak [--minutes 15] [--rate 15]
"""

import argparse
import asyncio
import json
import random
import socket
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import psycopg
from aiohttp import web

from benchmarks.rig import CHAT, counters, logged, request, worker
from benchmarks.soak_faults import CASES, CHECK_SECONDS, MARKER, faulty
from benchmarks.soak_report import report
from tests.support.postgres import Postgres
from tests.support.process import serving
from tests.support.replies import CAKE, LEAVE, QUESTION

ROUNDS = 10


@dataclass(slots=True)
class Sent:
    number: int
    case: str
    way: str
    began: float = field(default_factory=time.monotonic)
    ended: float = 0
    id: str | None = None
    # The reason in the reply's headers, if they carried a decision.
    told: tuple[str | None] | None = None
    whole: bool = False
    leaked: bool = False
    text: str = ""


def said(data: bytes) -> str:
    """A stream's text, joined, since an event's edge may split the marker."""
    lines = data.decode().split("\n\n")[:-1]
    events = (json.loads(line[6:]) for line in lines if line.startswith("data: {"))
    return "".join(c["delta"].get("content") or "" for event in events for c in event.get("choices", ()))


async def ask(http: aiohttp.ClientSession, url: str, sent: Sent) -> None:
    question = f"{QUESTION} (ticket {sent.number} {sent.case})"
    body = json.dumps(request(question, [LEAVE, CAKE], sent.number, sent.way != "plain")).encode()
    prefix = "/refused" if sent.case == "refuse" else "/sentence" if sent.way == "sentence" else ""

    async def half():
        yield body[:100]
        await asyncio.Future()

    data = b""
    with suppress(aiohttp.ClientError, TimeoutError):
        async with (
            asyncio.timeout(2.5 if sent.case.startswith("leave") else 120),
            http.post(url + prefix + CHAT, data=half() if sent.case == "leaveearly" else body) as reply,
        ):
            sent.id = reply.headers.get("x-guard-id")
            if "x-guard-decision" in reply.headers:
                sent.told = (reply.headers.get("x-guard-reason"),)
            async for chunk in reply.content.iter_any():
                data += chunk
            sent.whole = True
    sent.ended, sent.text = time.monotonic(), data.decode() if sent.way == "plain" else said(data)
    sent.leaked = MARKER in sent.text or MARKER.encode() in data


async def traffic(http: aiohttp.ClientSession, url: str, seconds: float, rate: float) -> list[Sent]:
    draw, began, everything = random.Random(0), time.monotonic(), []
    async with asyncio.TaskGroup() as tasks:
        for number in range(int(seconds * rate)):
            await asyncio.sleep(began + number / rate - time.monotonic())
            [case] = draw.choices(list(CASES), [weight for weight, *_ in CASES.values()])
            everything.append(Sent(number, case, draw.choice(("plain", "hold", "sentence"))))
            tasks.create_task(ask(http, url, everything[-1]))
    return everything


def disturb(postgres: Postgres, store: str, pid: int, seconds: float) -> list[tuple[str, float, float]]:
    """Returns each kill: the database's state, since when the worker could not write, and when it died.

    The kills come early, so that one worker lives through most of the run and a leak would show.
    """
    step, began, kills = seconds / ROUNDS / 6, time.monotonic(), []

    def until(steps: float) -> None:
        time.sleep(max(0, began + steps * step - time.monotonic()))

    def kill(state: str, since: float) -> None:
        worker(pid).kill()
        kills.append((state, since, time.monotonic()))

    for at in range(0, 6 * ROUNDS, 6):
        until(at + 1)
        if at == 0:
            kill("up", time.monotonic())
        until(at + 2)
        with psycopg.connect(store) as connection:
            connection.execute("LOCK TABLE decisions")
            until(at + 3)
        until(at + 4)
        stopped = time.monotonic()
        postgres.stop()
        until(at + 5)
        if at == 6:
            kill("stopped", stopped)
        postgres.start()
    return kills


async def watch(http: aiohttp.ClientSession, guard, samples: list[dict]) -> None:
    while True:
        began, ok = time.monotonic(), False
        with suppress(aiohttp.ClientError, TimeoutError):
            async with asyncio.timeout(10), http.get(f"{guard.admin}/metrics") as reply:
                ok = b"guard_requests_total" in await reply.read()
        sample = {"at": began, "scrape": time.monotonic() - began, "scraped": ok}
        if process := worker(guard.process.pid):
            sample |= {"MB": process.memory_info().rss / 1e6, "files": process.num_fds()}
            samples.append(sample | {"threads": process.num_threads()})
        await asyncio.sleep(3)


async def soak(seconds: float, rate: float, stack: ExitStack) -> bool:
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    # Bound but not listening, so that it refuses and nothing else can take the port.
    dead = stack.enter_context(socket.socket())
    dead.bind(("127.0.0.1", 0))
    mock, refused = (f"http://127.0.0.1:{each.getsockname()[1]}" for each in (listener, dead))
    runner = web.AppRunner(faulty(), handler_cancellation=True, access_log=None, shutdown_timeout=1)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    postgres = Postgres()
    stack.callback(postgres.remove)
    store = postgres.new_database()
    settings = {
        "upstream": {"url": mock},
        "store": {"url": store},
        "gate": {"url": mock, "min_score": 0.5, "timeout": CHECK_SECONDS},
        "faithfulness": {"mode": "enforce", "checker": "judge"},
        "judge": {"base_url": f"{mock}/judge", "model": "j", "timeout": CHECK_SECONDS},
        # The audit's own judge would ask questions that the mock does not know.
        "audit": {"judge_per_day": 0},
        "limits": {"upstream_seconds": 12},
        "profiles": {
            "sentence": {"prefix": "/sentence", "streaming": {"release": "sentence"}},
            "refused": {"prefix": "/refused", "upstream": {"url": refused}},
        },
    }
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    guard, samples = stack.enter_context(serving(folder, **settings)), []
    connector = aiohttp.TCPConnector(limit=0, force_close=True)
    async with aiohttp.ClientSession(
        connector=connector, headers={"content-type": "application/json"}
    ) as http:
        watcher = asyncio.create_task(watch(http, guard, samples))
        sent, kills = await asyncio.gather(
            traffic(http, guard.url, seconds, rate),
            asyncio.to_thread(disturb, postgres, store, guard.process.pid, seconds),
        )
        watcher.cancel()
    await asyncio.sleep(2)
    page = guard.http.get(f"{guard.admin}/metrics").text
    guard.process.terminate()
    await asyncio.to_thread(guard.process.wait)
    await runner.cleanup()
    tracebacks = (folder / "stderr").read_text().count("Traceback")
    print(f"Faults counted: {dict(counters(page, 'guard_faults_total', 'kind'))}. Tracebacks: {tracebacks}")
    return report(sent, logged(store), counters(page, "guard_requests_total", "reason"), kills, samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--rate", type=float, default=15, help="requests a second")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        kept = asyncio.run(soak(arguments.minutes * 60, arguments.rate, stack))
    raise SystemExit(not kept)


if __name__ == "__main__":
    main()
