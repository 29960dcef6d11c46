"""The guard beside a direct call, a bare pass-through and LiteLLM: one worker each, in one run, on loopback.

Usage, from the project's root: python -m benchmarks.load DATA_FOLDER [--litellm EXECUTABLE] [--no-models]
"""

import argparse
import asyncio
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

import httpx
import uvloop

from benchmarks import load_servers as servers
from benchmarks.load_client import Client
from benchmarks.rig import MODELS_OFF, counters, family, logged

CLIENTS, STREAMS, LONG_CLIENTS = 32, (100, 500), 4
MODELS_ON = {"Guard, defaults": {}, "Guard, all enforced": {"faithfulness": {"mode": "enforce"}}}


async def settle(client: Client) -> None:
    """Background checks and the log's writes belong to the requests that caused them."""
    while True:
        before = client.cpu_seconds()
        await asyncio.sleep(0.3)
        if client.cpu_seconds() - before < 0.025:
            return


async def measure(client: Client, requests: int, seconds: float) -> dict[str, float]:
    waits = await client.one_by_one(requests)
    await settle(client)
    before = client.cpu_seconds()
    done, took = await client.flat_out(CLIENTS, seconds)
    await settle(client)
    cpu = client.cpu_seconds() - before
    return {"median": 1000 * median(waits), "rate": done / took, "cpu": 1000 * cpu / done}


async def bursts(client: Client) -> list[tuple[float, int]]:
    """For each size: the p99, and how many streams failed. A burst that is quick is run three times."""
    found = []
    for size in STREAMS:
        p99s, errors = [], client.outcomes["error"]
        while len(p99s) < 3 and sum(p99s) < 12:
            p99s.append(quantiles(await client.streams(size), n=100, method="inclusive")[98])
        found.append((median(p99s), client.outcomes["error"] - errors))
    return found


async def beside_long_prompts(client: Client, requests: int) -> str:
    alone, stop = median(await client.one_by_one(requests, pause=0.1)), asyncio.Event()
    await settle(client)
    senders = asyncio.gather(*(client.long_prompts(stop) for _ in range(LONG_CLIENTS)))
    await asyncio.sleep(1)
    beside = median(await client.one_by_one(requests, pause=0.1))
    stop.set()
    long = [wait for waits in await senders for wait in waits]
    await settle(client)
    return (
        f"median {1000 * alone:.0f} ms alone, {1000 * beside:.0f} ms beside long prompts "
        f"({beside / alone:.2f}×); {len(long)} long prompts, median {median(long):.1f} s"
    )


def audit(client: Client) -> str:
    server = client.server
    page = httpx.get(f"{server.admin}/metrics", trust_env=False, timeout=60).text
    kept = {row.id for row in logged(f"sqlite:///{server.folder}/guard.db")}
    counted = counters(page, "guard_requests_total", "reason")
    verdicts = counters(page, "guard_faithfulness_checks_total", "result")
    return (
        f"sent {client.outcomes.total()}, counted {counted.total()}, logged {len(kept & client.ids)}; "
        f"reasons {dict(counted)}; faithfulness {dict(verdicts)}; "
        f"{sum(process.memory_info().rss for process in family(server.pid)) / 1e6:.0f} MB resident"
    )


def table(rounds: dict[str, list[dict]], streams: dict[str, list[tuple[float, int]]]) -> None:
    best = {name: {key: median(run[key] for run in runs) for key in runs[0]} for name, runs in rounds.items()}
    sizes = "".join(f" p99 of {size} streams |" for size in STREAMS)
    print(f"\n| | Added median | Requests/s at {CLIENTS} | CPU a request |{sizes}\n{'|---' * 6}|")
    for name, runs in rounds.items():
        own, rates = best[name], [run["rate"] for run in runs]
        own["added"] = own["median"] - best["Direct"]["median"]
        tails = "".join(
            f" {p99:.1f} s ({p99 / direct:.2f}×), {failed} failed |"
            for (p99, failed), (direct, _) in zip(streams[name], streams["Direct"], strict=True)
        )
        print(
            f"| {name} | {own['added']:.1f} ms | {own['rate']:.0f} ({min(rates):.0f}–{max(rates):.0f}) "
            f"| {own['cpu']:.1f} ms |{tails}"
        )
    if peer := best.get("LiteLLM"):
        own = best["Guard, models off"]
        print(f"\nAgainst LiteLLM: {own['rate'] / peer['rate']:.1f}× its rate, ", end="")
        print(f"{own['added'] / peer['added']:.2f} of its added median")


async def run(arguments: argparse.Namespace, stack: ExitStack) -> None:
    rows, seconds = servers.answers(arguments.data_folder), arguments.seconds
    model = stack.enter_context(servers.own("model", arguments.data_folder.absolute()))
    light = {"Direct": model, "Bare pass-through": stack.enter_context(servers.own("bare", model.url))}
    if arguments.litellm:
        light["LiteLLM"] = stack.enter_context(servers.litellm(arguments.litellm, model.url))
    light["Guard, models off"] = stack.enter_context(servers.guard(model.url, **MODELS_OFF))
    clients = {name: Client(server, rows) for name, server in light.items()}
    rounds, streams = {name: [] for name in clients}, {}
    for client in clients.values():
        await client.flat_out(4, 1)
    # In turn, so that a slow spell of the machine falls on all of them.
    for _ in range(arguments.rounds):
        for name, client in clients.items():
            rounds[name].append(await measure(client, 2 * len(rows), seconds))
    for name, client in clients.items():
        streams[name] = await bursts(client)
        await settle(client)
        print(f"{name}: {dict(client.outcomes)}", audit(client) if client.server.admin else "", flush=True)
        await client.close()
    table(rounds, streams)
    for name, settings in MODELS_ON.items() if arguments.models else ():
        with servers.guard(model.url, **settings) as server:
            client = Client(server, rows)
            await client.flat_out(2, 1)
            await settle(client)
            print(f"{name}: {await beside_long_prompts(client, len(rows))}", flush=True)
            rounds[name] = [await measure(client, len(rows), 2 * seconds)]
            print(f"{name}: {dict(client.outcomes)} {audit(client)}", flush=True)
            streams[name] = await bursts(client)
            await client.close()
            table({"Direct": rounds["Direct"], name: rounds[name]}, streams)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--litellm", type=Path, help="its executable, best in an environment of its own")
    parser.add_argument("--models", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4, help="of each round at full rate")
    with ExitStack() as stack:
        uvloop.run(run(parser.parse_args(), stack))


if __name__ == "__main__":
    main()
