"""The guard beside a direct call, a bare pass-through, LiteLLM and an earlier guard, with one worker each.

Usage, from the project's root:
python -m benchmarks.load DATA_FOLDER [--baseline CHECKOUT] [--litellm EXECUTABLE] [--rounds N] [--only PART]
"""

import argparse
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import httpx
import uvloop

from benchmarks import load_servers as servers
from benchmarks.load_client import Client
from benchmarks.load_servers import Server
from benchmarks.rig import ENFORCED, MODELS_OFF, MODELS_ON, counters, family, logged, worker

CLIENTS, STREAMS = 32, 500
# What one round holds.
SECONDS, REQUESTS, LONG_ANSWERS = 4, 13, 3


class Run(NamedTuple):
    model: Server
    rows: list[dict]
    rounds: int
    # The checkouts of the guard, by name.
    guards: dict[str, Path]
    litellm: Path | None


def table(*rows: tuple) -> None:
    head, *body = ("| " + " | ".join(row) + " |" for row in rows)
    print("", head, "|---" * len(rows[0]) + "|", *body, sep="\n", flush=True)


async def one_round(client: Client) -> dict[str, float]:
    waits = await client.one_by_one(6 * REQUESTS)
    await client.settle()
    before = client.cpu_seconds()
    done, took = await client.flat_out(CLIENTS, SECONDS)
    await client.settle()
    cpu, before = client.cpu_seconds() - before, client.cpu_seconds()
    streams = await client.streams(STREAMS)
    await client.settle()
    return {
        "median": 1000 * median(waits),
        "rate": done / took,
        "cpu": 1000 * cpu / done,
        "stream cpu": 1000 * (client.cpu_seconds() - before) / STREAMS,
        "p99": quantiles((each.seconds for each in streams), n=100, method="inclusive")[98],
        "failed": sum(not each.served for each in streams),
    }


def audit(client: Client) -> str:
    server = client.server
    page = httpx.get(f"{server.admin}/metrics", trust_env=False, timeout=60).text
    kept = {row.id for row in logged(f"sqlite:///{server.folder}/guard.db")}
    counted = counters(page, "guard_requests_total", "reason")
    return f"sent {client.outcomes.total()}, counted {counted.total()}, logged {len(kept & client.ids)}"


async def models_off(run: Run) -> None:
    starts = {"Bare pass-through": servers.own("bare", run.model.url)}
    if run.litellm:
        starts["LiteLLM"] = servers.litellm(run.litellm, run.model.url)
    starts |= {
        name: servers.guard(run.model.url, source, **MODELS_OFF) for name, source in run.guards.items()
    }
    async with AsyncExitStack() as stack:
        running = {"Direct": run.model} | {name: stack.enter_context(each) for name, each in starts.items()}
        clients = {name: await stack.enter_async_context(Client(s, run.rows)) for name, s in running.items()}
        rounds = {name: [] for name in clients}
        for client in clients.values():
            await client.flat_out(4, 0.5)
        # In turn, so that a slow spell of the machine falls on all of them.
        for _ in range(run.rounds):
            for name, client in clients.items():
                rounds[name].append(await one_round(client))
        for name in run.guards:
            print(f"{name}: {audit(clients[name])}; {dict(clients[name].outcomes)}")
    mid = {name: {key: median(each[key] for each in own) for key in own[0]} for name, own in rounds.items()}

    def against(name: str, other: str, key: str) -> str:
        return f"{mid[name][key] / mid[other][key]:.2f}×" if other in mid else "not run"

    table(
        (
            "Models off",
            "Added median",
            f"Requests/s at {CLIENTS}",
            "Against bare",
            "Against LiteLLM",
            "CPU a request",
            "CPU a stream",
            f"p99 of {STREAMS} streams",
        ),
        *(
            (
                name,
                f"{own['median'] - mid['Direct']['median']:.1f} ms",
                f"{own['rate']:.0f}",
                against(name, "Bare pass-through", "rate"),
                against(name, "LiteLLM", "rate"),
                f"{own['cpu']:.2f} ms",
                f"{own['stream cpu']:.1f} ms",
                f"{own['p99']:.1f} s, {against(name, 'Direct', 'p99')}; "
                f"{sum(each['failed'] for each in rounds[name])} failed",
            )
            for name, own in mid.items()
        ),
    )


async def models_on(run: Run) -> None:
    rows = [("Models on", "Median", f"Requests/s at {CLIENTS}", "CPU a request", "Worker", "With its parent")]
    for setup, settings in MODELS_ON.items():
        for name, source in run.guards.items():
            with servers.guard(run.model.url, source, **settings) as server:
                async with Client(server, run.rows) as client:
                    await client.ask(len(run.rows) - 1)
                    await client.settle()
                    before = client.cpu_seconds()
                    waits = await client.one_by_one(run.rounds * REQUESTS)
                    await client.settle()
                    cpu = (client.cpu_seconds() - before) / len(waits)
                    done, took = await client.flat_out(CLIENTS, run.rounds * SECONDS)
                memory = [each.memory_info().rss / 1e9 for each in (worker(server.pid), *family(server.pid))]
            rows.append(
                (
                    f"{name}, {setup}",
                    f"{1000 * median(waits):.0f} ms",
                    f"{done / took:.1f}",
                    f"{1000 * cpu:.0f} ms",
                    f"{memory[0]:.2f} GB",
                    f"{sum(memory[1:]):.2f} GB",
                )
            )
            print(f"{name}, {setup}: {dict(client.outcomes)}", flush=True)
    table(*rows)


async def first_word(run: Run) -> None:
    profiles = {"sentence": {"prefix": "/sentence", "streaming": {"release": "sentence"}}}
    rows = [(f"{servers.LONG_WORDS} words, faithfulness enforced", "First word", "After the last token")]
    with servers.guard(run.model.url, profiles=profiles, **ENFORCED) as held:
        by_sentence = Server(f"{held.url}/sentence", held.pid, held.folder, held.admin)
        ways = {"Direct": run.model, "By sentence": by_sentence, "Held": held}
        # No answer is asked for twice, since the checker would remember it.
        numbers = iter(range(len(run.rows)))
        for name, server in ways.items():
            first, after = [], []
            async with Client(server, run.rows) as client:
                await client.ask(len(run.rows) - 1)
                for _ in range(run.rounds * LONG_ANSWERS):
                    reply = await client.ask(next(numbers), stream=True, model="long")
                    assert reply.served, reply.outcome
                    first.append(reply.first_word - reply.began)
                    after.append(1000 * (reply.ended - (await client.models())["last_token"]))
            rows.append((name, f"{median(first):.1f} s", f"{median(after):.0f} ms, at most {max(after):.0f}"))
    table(*rows)


PARTS = {"models-off": models_off, "models-on": models_on, "first-word": first_word}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument(
        "--baseline", type=Path, help="a checkout of an earlier guard, to run beside this one"
    )
    parser.add_argument("--litellm", type=Path, help="its executable, best in an environment of its own")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 5), help="more take longer")
    parser.add_argument("--only", choices=PARTS, action="append")
    given = parser.parse_args()
    guards = ({"Baseline": given.baseline} if given.baseline else {}) | {"Guard": servers.ROOT}
    with servers.own("model", given.data_folder.absolute()) as model:
        run = Run(model, servers.answers(given.data_folder), given.rounds, guards, given.litellm)
        for part in given.only or PARTS:
            uvloop.run(PARTS[part](run))


if __name__ == "__main__":
    main()
