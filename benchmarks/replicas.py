"""Two replicas on one PostgreSQL, one sent SIGTERM mid-run. Exits 1 if a decision is lost.

Usage, from the project's root: python -m benchmarks.replicas [--requests 20000]
"""

import argparse
import asyncio
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import aiohttp

from benchmarks.rig import CHAT, MODELS_OFF, logged, request
from tests.support.postgres import Postgres
from tests.support.process import serving
from tests.support.replies import GOOD, LEAVE, QUESTION
from tests.support.servers import Upstream


async def balanced(replicas: Sequence, requests: int, clients: int) -> list[tuple[int, str]]:
    """Each request's replica and id. The first replica is stopped halfway.

    As a load balancer would, it tries the other replica when one sends no reply. A reply cut short raises.
    """
    numbers, replies = iter(range(requests)), []

    async def ask(http: aiohttp.ClientSession, number: int) -> tuple[int, str]:
        body = request(QUESTION, [LEAVE], number, stream=number % 3 == 0)
        for at in (number % 2, 1):
            with suppress(aiohttp.ClientConnectionError):
                reply = await http.post(replicas[at].url + CHAT, json=body, raise_for_status=True)
                break
        else:
            raise ConnectionError("The replica that was left running did not reply.")
        await reply.read()
        return at, reply.headers["x-guard-id"]

    async def keep_asking(http: aiohttp.ClientSession) -> None:
        for number in numbers:
            if number == requests // 2:
                replicas[0].process.terminate()
            replies.append(await ask(http, number))

    async with aiohttp.ClientSession() as http:
        await asyncio.gather(*(keep_asking(http) for _ in range(clients)))
    return replies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=20_000)
    requests = parser.parse_args().requests
    with ExitStack() as stack:
        postgres, upstream = Postgres(), Upstream()
        stack.callback(postgres.remove)
        stack.callback(upstream.served.stop)
        upstream.says(GOOD)
        folder, store = Path(stack.enter_context(tempfile.TemporaryDirectory())), postgres.new_database()
        settings = MODELS_OFF | {"upstream": {"url": upstream.url}, "store": {"url": store}}
        with serving(folder / "a", **settings) as first, serving(folder / "b", **settings) as second:
            replies = asyncio.run(balanced([first, second], requests, clients=32))
        given, kept = {id for _, id in replies}, {row.id for row in logged(store)}
    print(f"Replies by replica: {dict(Counter(at for at, _ in replies))}")
    print(f"Logged: {len(kept)}. Lost: {len(given - kept)}. Logged with no reply: {len(kept - given)}")
    raise SystemExit(given != kept)


if __name__ == "__main__":
    main()
