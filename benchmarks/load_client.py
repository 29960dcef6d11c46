"""The load benchmark's client: handbook questions, each with its four passages."""

import asyncio
import json
import re
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import aiohttp

from benchmarks.load_servers import KEY, Server
from benchmarks.rig import CHAT, family, request

LONG_PROMPT_CHARS = 512_000
# A client that is refused waits this long before its next request.
_BACK_OFF_SECONDS = 0.5
_WORD = re.compile(rb'"content": ?"[^"]')
_HEADERS = {"content-type": "application/json", "authorization": f"Bearer {KEY}"}


class Reply(NamedTuple):
    # "ok", the guard's reason, or "error" where there was no whole reply.
    outcome: str
    began: float
    first_word: float
    ended: float

    @property
    def seconds(self) -> float:
        return self.ended - self.began

    @property
    def served(self) -> bool:
        return self.outcome not in ("error", "overloaded", "upstream_error", "check_failed")


class Client:
    def __init__(self, server: Server, rows: list[dict], patience: float = 300) -> None:
        self.server, self._rows, self._serial = server, rows, count()
        self.outcomes, self.ids = Counter(), set()
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3),
            timeout=aiohttp.ClientTimeout(patience),
        )

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.close()

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in family(self.server.pid))

    async def settle(self) -> None:
        """Background checks and the log's writes belong to the requests that caused them."""
        while True:
            before = self.cpu_seconds()
            await asyncio.sleep(0.4)
            if self.cpu_seconds() - before < 0.025:
                return

    async def models(self) -> dict:
        async with self._http.get(f"{self.server.url}/v1/models") as reply:
            return await reply.json()

    async def ask(self, number: int, stream: bool = False, model: str = "m") -> Reply:
        row = self._rows[number % len(self._rows)]
        question = f"{row['question']} (ticket {next(self._serial)}-{number})"
        body = request(question, row["contexts"], number, stream) | {"model": model}
        return await self._post(json.dumps(body).encode(), stream)

    async def one_by_one(self, requests: int, pause: float = 0) -> list[float]:
        waits = []
        for number in range(requests):
            waits.append((await self.ask(number)).seconds)
            await asyncio.sleep(pause)
        return waits

    async def flat_out(self, clients: int, seconds: float) -> tuple[int, float]:
        """How many requests were served, and in what time."""
        began, numbers, ends = time.monotonic(), count(), []

        async def keep_asking() -> None:
            while time.monotonic() - began < seconds:
                if (reply := await self.ask(next(numbers))).served:
                    ends.append(reply.ended)
                else:
                    await asyncio.sleep(_BACK_OFF_SECONDS)

        await asyncio.gather(*(keep_asking() for _ in range(clients)))
        return len(ends), max(ends, default=time.monotonic()) - began

    async def streams(self, clients: int) -> list[Reply]:
        return await asyncio.gather(*(self.ask(number, stream=True) for number in range(clients)))

    async def long_prompts(self, stop: asyncio.Event) -> list[Reply]:
        pages = "\n\n".join(text for row in self._rows for text in row["contexts"])
        filler = (pages * (LONG_PROMPT_CHARS // len(pages) + 1))[:LONG_PROMPT_CHARS]
        # Encoded once, so that the client's own work delays no other request.
        body, waits = json.dumps(request("Who won the cup in YEAR? (ticket 0-0)", [filler], 0)).encode(), []
        while not stop.is_set():
            waits.append(
                await self._post(body.replace(b"in YEAR?", b"in %d?" % (1900 + next(self._serial))), False)
            )
            await asyncio.sleep(0 if waits[-1].served else _BACK_OFF_SECONDS)
        return waits

    async def _post(self, body: bytes, stream: bool) -> Reply:
        began, first_word, outcome, data = time.monotonic(), 0.0, "error", b""
        with suppress(aiohttp.ClientError, TimeoutError):
            async with self._http.post(self.server.url + CHAT, data=body, headers=_HEADERS) as reply:
                async for chunk in reply.content.iter_any():
                    data += chunk
                    if not first_word and _WORD.search(chunk):
                        first_word = time.monotonic()
                self.ids.add(reply.headers.get("x-guard-id"))
                whole = data.rstrip().endswith(b"[DONE]") if stream else b"choices" in data
                outcome = reply.headers.get("x-guard-reason", "ok" if reply.ok and whole else "error")
        self.outcomes[outcome] += 1
        return Reply(outcome, began, first_word, time.monotonic())
