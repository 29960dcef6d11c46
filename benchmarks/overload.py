"""Two and ten times what one worker can serve, with the real models. Exits 1 if an aim is missed.

Usage, from the project's root: python -m benchmarks.overload DATA_FOLDER [--seconds 30] [--only SETUP]
"""

import argparse
import asyncio
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import aiohttp
import httpx
import uvloop

from benchmarks import load_servers as servers
from benchmarks.load import table
from benchmarks.load_client import Client, Reply
from benchmarks.rig import MODELS_ON, counters
from guard.proxy.admission import ALWAYS_ADMITTED

TIMES, LONG_CLIENTS = (2, 10), 4
# A client leaves after this long.
PATIENCE = 15
IN_TIME_SECONDS, IN_TIME_SHARE, GOODPUT_SHARE, UNGUARDED_SECONDS, RECOVERY_SECONDS = 5, 0.99, 0.7, 0.5, 2
# An ordinary request may take this many times as long beside long prompts.
BESIDE_LONG = 3


async def spike(client: Client, rate: float, seconds: float) -> list[asyncio.Task[Reply]]:
    """Requests come at this rate whatever becomes of the earlier ones, as real users' do."""
    began, tasks = time.monotonic(), []
    while (passed := time.monotonic() - began) < seconds:
        while len(tasks) <= rate * passed:
            tasks.append(asyncio.create_task(client.ask(len(tasks), model="slow")))
        await asyncio.sleep(0.01)
    return tasks


async def unguarded(client: Client, seconds: float) -> float:
    """The slowest of ten requests a second."""
    until, slowest = time.monotonic() + seconds, 0.0
    while (began := time.monotonic()) < until:
        with suppress(aiohttp.ClientError, TimeoutError):
            await client.models()
        slowest = max(slowest, time.monotonic() - began)
        await asyncio.sleep(0.1)
    return slowest


async def recovery(client: Client, usual: list[float]) -> float:
    """The seconds until the first of three requests in a row that take at most twice their usual time."""
    began, calm, number = time.monotonic(), [], 0
    while len(calm) < 3 and time.monotonic() - began < 60:
        number = (number + 1) % len(usual)
        reply = await client.ask(number)
        calm = [*calm, reply] if reply.served and reply.seconds <= 2 * usual[number] + 0.05 else []
        await asyncio.sleep(0.05)
    return (calm[0].began if len(calm) == 3 else time.monotonic()) - began


def blamed(client: Client) -> int:
    page = httpx.get(f"{client.server.admin}/metrics", trust_env=False, timeout=60).text
    return counters(page, "guard_requests_total", "reason")["upstream_error"]


async def overloaded(
    client: Client, rate: float, capacity: float, usual: list[float], seconds: float
) -> dict:
    """Each figure, with whether it meets its aim."""
    before = blamed(client)
    tasks, slowest = await asyncio.gather(spike(client, rate, seconds), unguarded(client, seconds))
    recovered = await recovery(client, usual)
    replies = await asyncio.gather(*tasks)
    prompt = [each for each in replies if each.seconds <= IN_TIME_SECONDS]
    good = [each for each in prompt if each.served]
    in_time = (len(good) + sum(each.outcome == "overloaded" for each in prompt)) / len(replies)
    # The queue that is left at the end was served too, so its time counts.
    span = max(
        max((each.ended for each in good), default=0) - replies[0].began - servers.SLOW_SECONDS, seconds
    )
    goodput, upstream = len(good) / span / capacity, blamed(client) - before
    return {
        "Sent": (f"{len(replies)}", True),
        f"Answered or refused in {IN_TIME_SECONDS} s": (f"{in_time:.1%}", in_time >= IN_TIME_SHARE),
        "Goodput": (f"{goodput:.0%}", goodput >= GOODPUT_SHARE),
        "Blamed on the upstream": (f"{upstream}", not upstream),
        "Slowest unguarded": (f"{1000 * slowest:.0f} ms", slowest <= UNGUARDED_SECONDS),
        "Back to normal": (f"{recovered:.1f} s", recovered <= RECOVERY_SECONDS),
    }


async def beside_long_prompts(client: Client, requests: int) -> float:
    stop = asyncio.Event()
    senders = asyncio.gather(*(client.long_prompts(stop) for _ in range(LONG_CLIENTS)))
    await asyncio.sleep(1)
    replies = []
    for number in range(requests):
        replies.append(await client.ask(number))
        await asyncio.sleep(0.1)
    stop.set()
    await senders
    return median(each.seconds if each.served else PATIENCE for each in replies)


async def run(data_folder: Path, setups: list[str], seconds: int) -> bool:
    rows, results, met = servers.answers(data_folder), {}, True
    with servers.own("model", data_folder.absolute()) as model:
        for setup in setups:
            with servers.guard(model.url, **MODELS_ON[setup]) as server:
                async with Client(server, rows, PATIENCE) as client:
                    await client.ask(len(rows) - 1)
                    usual = await client.one_by_one(seconds, pause=0.1)
                    beside = await beside_long_prompts(client, seconds)
                    met &= beside <= BESIDE_LONG * median(usual)
                    # With so few clients nothing is refused.
                    done, took = await client.flat_out(ALWAYS_ADMITTED, seconds / 2)
                    print(
                        f"{setup}: capacity {(capacity := done / took):.1f} requests/s; median "
                        f"{1000 * median(usual):.0f} ms, and {1000 * beside:.0f} ms beside long prompts",
                        flush=True,
                    )
                    for times in TIMES:
                        found = await overloaded(client, times * capacity, capacity, usual, seconds)
                        results[f"{setup.capitalize()}, {times}×"] = found
    table(
        ("", *found),
        *(
            (name, *(text + " (missed)" * (not ok) for text, ok in own.values()))
            for name, own in results.items()
        ),
    )
    return met and all(ok for own in results.values() for _, ok in own.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--seconds", type=int, default=30, help="the length of each spike")
    parser.add_argument("--only", choices=MODELS_ON, action="append")
    given = parser.parse_args()
    sys.exit(not uvloop.run(run(given.data_folder, given.only or list(MODELS_ON), given.seconds)))


if __name__ == "__main__":
    main()
