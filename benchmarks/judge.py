"""How many faulty answers a judge catches, how many good ones it flags, and what it costs.

Usage: python -m benchmarks.judge ROWS --base-url URL --model NAME [--dialect anthropic] [--errors]

ROWS is any file that `guard check` reads, with `answer` and `faithful` filled in. The key is read from
GUARD_JUDGE__API_KEY. Each row costs one call, worded as the guard words it.
"""

import argparse
import asyncio
import os
import random
import statistics
import sys
import time
from collections import Counter
from dataclasses import dataclass

import httpx

from benchmarks.shares import share
from guard.checks.citation.quote_lines import split_reply
from guard.core.errors import Denied, GuardError, InputError, ModelError, UpstreamDown
from guard.core.ports import WholeReply
from guard.core.settings import Judge
from guard.core.turn import Message, Passage, Turn
from guard.files.rows import Row, good_rows
from guard.judging.judge import LlmJudge
from guard.judging.llm import Endpoint, Llm
from guard.wire.anthropic import Anthropic
from guard.wire.chat import Chat
from guard.wire.headers import copied
from guard.wire.responses import Responses

DIALECTS = {
    "chat": (Chat, "chat/completions"),
    "responses": (Responses, "responses"),
    "anthropic": (Anthropic, "messages"),
}


@dataclass(frozen=True, slots=True)
class Result:
    row: Row
    seconds: float
    unsupported: list[str]
    error: str | None = None


def labelled(file: str, most: int) -> list[Row]:
    """A seeded sample, since a file may be sorted by its labels."""
    rows = [row for row in good_rows(file) if row.answer and row.faithful is not None]
    if not rows:
        raise InputError(f'{file}: no row has both "answer" and "faithful". Fill them in.')
    return sorted(random.Random(0).sample(rows, min(most, len(rows))), key=lambda row: row.line)


def endpoint(client: httpx.AsyncClient, given: argparse.Namespace) -> Endpoint:
    dialect, route = DIALECTS[given.dialect]
    base, key = httpx.URL(given.base_url), os.environ.get("GUARD_JUDGE__API_KEY", "").strip()
    url = base.copy_with(path=f"{base.path.rstrip('/')}/{route}")
    headers = {"content-type": "application/json"}
    if dialect is Anthropic:
        headers |= {"anthropic-version": "2023-06-01", "x-api-key": key}
    elif key:
        headers["authorization"] = f"Bearer {key}"

    async def send(body: bytes) -> WholeReply:
        try:
            reply = await client.post(url, headers=headers, content=body)
        except httpx.HTTPError:
            raise UpstreamDown("The judge cannot be reached.") from None
        return WholeReply(reply.status_code, copied(reply.headers.raw), reply.content)

    settings = "--base-url, --model, --dialect and GUARD_JUDGE__API_KEY"
    return Endpoint("The judge", settings, dialect(), {"model": given.model}, send)


async def judged(rows: list[Row], given: argparse.Namespace, tokens: Counter[str]) -> list[Result]:
    async def one(row: Row) -> Result:
        history = tuple(Message(each.role, each.content) for each in row.history)
        turn = Turn(row.question, tuple(map(Passage, row.contexts)), history, row.facts)
        answer = split_reply(row.answer or "", asked=False).answer
        async with places:
            started = time.perf_counter()
            try:
                words, error = await judge.unsupported(answer, turn), None
            except Denied:
                raise
            except ModelError as failure:
                words, error = [], str(failure)
            return Result(row, time.perf_counter() - started, words, error)

    def count(read: int, written: int) -> None:
        tokens.update(read=read, written=written, replies=1)

    places = asyncio.Semaphore(given.concurrency)
    async with httpx.AsyncClient(timeout=None) as client:
        judge = LlmJudge(given.model, Llm(endpoint(client, given), Judge(timeout=given.timeout), count))
        return await asyncio.gather(*map(one, rows))


def report(results: list[Result], tokens: Counter[str]) -> None:
    """A row without a verdict is neither caught nor passed."""
    verdicts = [each for each in results if not each.error]
    print("| | |\n|---|---|")
    for name, faithful in (("Faulty answers caught", False), ("Good answers flagged", True)):
        hits = [bool(each.unsupported) for each in verdicts if each.row.faithful is faithful]
        print(f"| {name} | {share(hits) if hits else 'none was judged'} |")
    print(f"| No verdict | {share([bool(each.error) for each in results])} |")
    if tokens["read"]:
        read, written = (tokens[kind] / tokens["replies"] for kind in ("read", "written"))
        print(f"| Mean tokens a call | {read:,.0f} read, {written:,.0f} written |")
    if seconds := [each.seconds for each in verdicts]:
        print(f"| Time a verdict | median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s |")
    for error, times in Counter(each.error for each in results if each.error).most_common():
        print(f"{times} of {len(results)}: {error}", file=sys.stderr)


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError
    return number


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--base-url", required=True, help="with its /v1")
    parser.add_argument("--model", required=True)
    parser.add_argument("--dialect", choices=DIALECTS, default="chat")
    parser.add_argument("--rows", type=positive, default=100, help="the most rows to pay for (100)")
    parser.add_argument("--concurrency", type=positive, default=4, help="calls at once (4)")
    parser.add_argument("--timeout", type=positive, default=120, help="judge.timeout, in seconds (120)")
    parser.add_argument("--errors", action="store_true", help="print each miss and each false alarm")
    given, tokens = parser.parse_args(), Counter[str]()
    try:
        results = asyncio.run(judged(labelled(given.file, given.rows), given, tokens))
    except (GuardError, httpx.InvalidURL) as error:
        print(error, file=sys.stderr)
        return 2
    for each in results if given.errors else ():
        if not each.error and bool(each.unsupported) is each.row.faithful:
            said = f"flagged {each.unsupported!r}" if each.unsupported else f"missed {each.row.answer!r}"
            print(f"{each.row.id or each.row.line}: {said}")
    report(results, tokens)
    return 1 if all(each.error for each in results) else 0


if __name__ == "__main__":
    sys.exit(main())
