"""The load benchmark's client: handbook questions, each with its four passages."""

import asyncio
import json
import time
from collections import Counter
from contextlib import suppress
from itertools import count

import aiohttp

from benchmarks.load_servers import KEY, Server
from benchmarks.rig import CHAT, family, request

LONG_PROMPT_CHARS = 512_000
_HEADERS = {"content-type": "application/json", "authorization": f"Bearer {KEY}"}


class Client:
    def __init__(self, server: Server, rows: list[dict]) -> None:
        self.server, self._rows, self._serial = server, rows, count()
        self.outcomes, self.ids = Counter(), set()
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3))

    async def close(self) -> None:
        await self._http.close()

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in family(self.server.pid))

    async def ask(self, number: int, stream: bool = False) -> float:
        row = self._rows[number % len(self._rows)]
        question = f"{row['question']} (ticket {next(self._serial)}-{number})"
        return await self._post(
            json.dumps(request(question, row["contexts"], number, stream)).encode(), stream
        )

    async def one_by_one(self, requests: int, pause: float = 0) -> list[float]:
        waits = []
        for number in range(requests):
            waits.append(await self.ask(number))
            await asyncio.sleep(pause)
        return waits

    async def flat_out(self, clients: int, seconds: float) -> tuple[int, float]:
        """How many requests ended, and in what time."""
        began, numbers = time.perf_counter(), count()

        async def keep_asking() -> None:
            while time.perf_counter() - began < seconds:
                await self.ask(next(numbers))

        await asyncio.gather(*(keep_asking() for _ in range(clients)))
        return next(numbers), time.perf_counter() - began

    async def streams(self, clients: int) -> list[float]:
        return await asyncio.gather(*(self.ask(number, stream=True) for number in range(clients)))

    async def long_prompts(self, stop: asyncio.Event) -> list[float]:
        pages = "\n\n".join(text for row in self._rows for text in row["contexts"])
        filler = (pages * (LONG_PROMPT_CHARS // len(pages) + 1))[:LONG_PROMPT_CHARS]
        # Encoded once, so that the client's own work delays no other request.
        body, waits = json.dumps(request("Who won the cup in YEAR? (ticket 0-0)", [filler], 0)).encode(), []
        while not stop.is_set():
            waits.append(
                await self._post(body.replace(b"in YEAR?", b"in %d?" % (1900 + next(self._serial))), False)
            )
        return waits

    async def _post(self, body: bytes, stream: bool) -> float:
        began, outcome = time.perf_counter(), "error"
        with suppress(aiohttp.ClientError, TimeoutError):
            async with self._http.post(self.server.url + CHAT, data=body, headers=_HEADERS) as reply:
                data = await reply.read()
                self.ids.add(reply.headers.get("x-guard-id"))
                if reply.status == 200 and (
                    data.rstrip().endswith(b"[DONE]") if stream else b"choices" in data
                ):
                    outcome = reply.headers.get("x-guard-reason", "ok")
        self.outcomes[outcome] += 1
        return time.perf_counter() - began
