"""The judge against a real OpenAI-compatible server, on labelled answers.

python benchmarks/judge.py ../shared/data/handbook_answers.jsonl --base-url URL --model NAME
"""

import argparse
import json
import statistics
import time
from collections import Counter
from pathlib import Path

from guard.checks.conversation.claims import read_answer

from guard.core.errors import ModelError
from guard.core.settings import Judge
from guard.scoring.judge import LlmJudge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--base-url")
    parser.add_argument("--model", required=True)
    parser.add_argument("--rows", type=int, default=20)
    args = parser.parse_args()
    judge = LlmJudge(Judge(base_url=args.base_url, model=args.model, timeout=300))
    results: Counter[str] = Counter()
    seconds = []
    for line in args.file.read_text().splitlines()[: args.rows]:
        row = json.loads(line)
        claims = [statement.text for statement in read_answer(row["answer"]).statements]
        started = time.perf_counter()
        try:
            # The row's own quote is the evidence, which keeps a CPU-bound judge's prompt short.
            verdict = "passed" if all(judge.supported(row["question"], [row["quote"]], claims)) else "flagged"
        except ModelError:
            verdict = "error"
        seconds.append(time.perf_counter() - started)
        results[f"{'faithful' if row['faithful'] else 'faulty'} {verdict}"] += 1
    print(dict(results), f"median {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
