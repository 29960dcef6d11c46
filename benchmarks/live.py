"""Asks a real LLM a golden set's questions, with and without the live proxy, and prints both 2x2 tables.

Each row is asked with its own contexts and history, so its `answerable` label holds. `GUARD_*` variables
change the checks, as in `guard demo`.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from rich.console import Console
from rich.progress import track
from scipy.stats import binomtest

from guard.checks.conversation.reply import Reader
from guard.core.errors import GuardError
from guard.core.turn import Turn
from guard.demo.chat import LOCAL_MAX_TOKENS, Chat, ChatError, Reply
from guard.demo.llm import DEFAULT_MODEL
from guard.demo.servers import CAN_QUOTE, CANNOT_QUOTE, started
from guard.scoring.models import load_embedder


def declines(text: str) -> bool:
    reading = Reader(Turn(""), load_embedder()).read(text, "")
    return reading.declines and not reading.states_fact


def ask(chat: Chat, row: dict) -> Reply:
    try:
        return chat.ask(row["question"], row["contexts"], row.get("history") or ())
    except ChatError as error:
        return Reply(str(error), {"x-guard-decision": "error"} | error.guard_headers)


def compare(row: dict, direct: Chat, proxied: Chat) -> dict:
    bare, guarded = ask(direct, row), ask(proxied, row)
    return {
        "id": row.get("id"),
        "kind": row.get("kind", "all"),
        "question": row["question"],
        "answerable": row["answerable"],
        "unguarded": bare.decision or ("abstain" if declines(bare.text) else "answer"),
        "guarded": guarded.decision or "error",
        "reason": guarded.reason,
        "unguarded_text": bare.text,
        "guarded_text": guarded.text,
    }


def table(*rows: list) -> None:
    print()
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("| " + " | ".join(map(str, row)) + " |")


def rate(count: int, total: int) -> str:
    if not total:
        return "unknown"
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count / total:.0%} ({low:.0%}–{high:.0%})"


def report(results: list[dict]) -> None:
    lines = []
    for side in ("unguarded", "guarded"):
        for answerable, label in ((True, "answerable"), (False, "unanswerable")):
            seen = Counter(result[side] for result in results if result["answerable"] == answerable)
            # What passes unchecked reaches the user too. An error is neither an answer nor an abstention.
            answered, abstained = seen["answer"] + seen["pass"], seen["abstain"]
            lines.append(
                [side, label, answered, abstained, seen["error"], rate(abstained, answered + abstained)]
            )
    table(["Bot", "Question", "Answered", "Abstained", "Errors", "Abstention rate (95% interval)"], *lines)

    reasons = Counter((result["reason"], result["answerable"]) for result in results if result["reason"])
    names = sorted({reason for reason, _ in reasons})
    table(
        ["Reason", "Answerable", "Unanswerable"], *([n, reasons[n, True], reasons[n, False]] for n in names)
    )

    lines = []
    for kind in sorted({result["kind"] for result in results}):
        some = [result for result in results if result["kind"] == kind]
        abstained = (sum(result[side] == "abstain" for result in some) for side in ("unguarded", "guarded"))
        lines.append([kind, len(some), *abstained])
    table(["Kind", "Questions", "Abstained, unguarded", "Abstained, guarded"], *lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "files", nargs="+", type=Path, help="JSON Lines with question, contexts and answerable"
    )
    parser.add_argument("--upstream", help="an OpenAI-compatible LLM, in place of the local one")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the local LLM's replies between runs")
    parser.add_argument("--limit", type=int, help="ask only the first rows")
    parser.add_argument("--out", type=Path, help="write each row's replies here, as JSON Lines")
    options = parser.parse_args()
    lines = [line for file in options.files for line in file.read_bytes().splitlines() if line.strip()]
    rows = [json.loads(line) for line in lines[: options.limit]]

    small = options.upstream is None and options.model == DEFAULT_MODEL
    with started(
        CANNOT_QUOTE if small else CAN_QUOTE, options.model, options.upstream, options.cache
    ) as servers:
        servers.wait()
        limit = LOCAL_MAX_TOKENS if small else None
        direct, proxied = (
            Chat(servers.llm_url, options.model, limit),
            Chat(servers.guard_url, options.model, limit),
        )
        results = [
            compare(row, direct, proxied) for row in track(rows, "Asking", console=Console(stderr=True))
        ]
        counted, settings = sum(servers.counts().values()), servers.settings

    policy = settings.policy
    print(f"{options.model}; {len(rows)} questions asked, {counted} counted on /metrics.")
    print(
        f"Enforced: {', '.join(policy.enforced)}; citation.source {settings.citation.source}, "
        f"gate.min_score {policy.min_score}, faithfulness.max_risk {policy.max_risk}."
    )
    report(results)
    if options.out:
        options.out.write_text("".join(json.dumps(result) + "\n" for result in results))


if __name__ == "__main__":
    try:
        main()
    except (GuardError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
