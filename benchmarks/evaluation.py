"""Runs `guard eval` on the demo's bot: unguarded, guarded, and guarded with worse retrieval.

Each row is asked with its own contexts. For the last run, every second row gets the set's passages that
share the fewest words with it, as if half of the index had been lost.
"""

import argparse
import json
import sys
from pathlib import Path

from guard.cli.main import app
from guard.core.errors import GuardError
from guard.demo.chat import LOCAL_MAX_TOKENS
from guard.demo.llm import DEFAULT_MODEL
from guard.demo.servers import CANNOT_QUOTE, started
from guard.evals.metrics import average_precision
from guard.text.tokens import content_words


def worsened(rows: list[dict], passages: list[str]) -> list[dict]:
    words = {passage: set(content_words(passage)) for passage in passages}

    def furthest(row: dict) -> list[str]:
        asked = set(content_words(f"{row['question']} {row.get('reference', '')}"))
        others = [passage for passage in words if passage not in row["contexts"]]
        return sorted(others, key=lambda passage: len(asked & words[passage]))[: len(row["contexts"])]

    return [row | {"contexts": furthest(row)} if at % 2 else row for at, row in enumerate(rows)]


def evaluate(out: Path, name: str, rows: list[dict], url: str, *more: object) -> int:
    """In this process, so that the runs share the models and their scores."""
    file = out / f"{name}.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    asking = ["--target", url, "--model", DEFAULT_MODEL, "--max-tokens", LOCAL_MAX_TOKENS, "--concurrency", 2]
    keeping = ["--save", out / f"{name}.json", "--report", out / f"{name}.html"]
    print(f"\n# {name}\n", flush=True)
    return app(list(map(str, ["eval", file, *asking, *keeping, *more])), standalone_mode=False) or 0


def check_stand_ins(rows: list[dict], saved: Path) -> None:
    """The set's `quote` marks the passage that holds the answer, so both context metrics have a truth."""
    scored = zip(rows, json.loads(saved.read_text())["rows"], strict=True)
    known = [(row, result["scores"]) for row, result in scored if row.get("quote")]
    whole = sum(scores.get("context_recall") == 1 for _, scores in known)
    agreed = sum(
        scores.get("context_precision")
        == average_precision([row["quote"] in each for each in row["contexts"]])
        for row, scores in known
    )
    print(f"Of {len(known)} rows with a quote, recall is 1 in {whole}; precision agrees with it in {agreed}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="JSON Lines with question, contexts and reference")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the local LLM's replies between runs")
    parser.add_argument("--upstream", help="the demo's LLM, if it is running already")
    parser.add_argument("--limit", type=int, help="ask only the first rows")
    parser.add_argument("--out", type=Path, default=Path("build/evaluation"), help="for the runs and reports")
    options = parser.parse_args()
    every = [json.loads(line) for line in options.file.read_bytes().splitlines() if line.strip()]
    rows, out = every[: options.limit], options.out
    worse = worsened(rows, [passage for row in every for passage in row["contexts"]])
    out.mkdir(parents=True, exist_ok=True)

    with started(CANNOT_QUOTE, DEFAULT_MODEL, options.upstream, options.cache) as servers:
        servers.wait()
        evaluate(out, "unguarded", rows, servers.llm_url)
        evaluate(out, "guarded", rows, servers.guard_url, "--baseline", out / "unguarded.json")
        gate = ["--baseline", out / "guarded.json", "--margin", 0.05]
        status = evaluate(out, "worse-retrieval", worse, servers.guard_url, *gate)
    blamed = json.loads((out / "worse-retrieval.json").read_text())["diagnosis"]
    print(f"\nWith worse retrieval, the gate exits {status} and the diagnosis is: {', '.join(blamed)}.")
    check_stand_ins(rows, out / "unguarded.json")
    sys.exit(0 if status == 1 and "retrieval" in blamed else 1)


if __name__ == "__main__":
    try:
        main()
    except (GuardError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
